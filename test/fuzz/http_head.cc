// The verdict on a head does not depend on how it is cut, and a head that passes is plain enough that no other
// parser could find another end for it.
#include "codec/http_head.h"

#include "codec/http_syntax.h"
#include "fuzz.h"

using namespace pentaloop;

namespace {

struct HeadVerdict {
  int status = http::kIncomplete;
  std::tuple<std::string, std::string, uint32_t, uint64_t, bool, bool, bool, bool> fields;
  bool operator==(const HeadVerdict&) const = default;
};

// Reads the head again, in the most obvious way.
void checkAccepted(Bytes text, const http::Head& head) {
  REQUIRE(text.find("\r\n\r\n") == text.size() - 4);
  REQUIRE(text.starts_with(std::string(head.method) + " " + std::string(head.target) + " HTTP/1."));
  int lengths = 0;
  int codings = 0;
  for (bool first = true; text != "\r\n"; first = false) {
    const Bytes line = takeFront(text, text.find("\r\n"));
    text.remove_prefix(2);
    REQUIRE(std::all_of(line.begin(), line.end(), http::isFieldByte));
    if (first) continue;
    const Bytes name = line.substr(0, line.find(':'));
    REQUIRE(!name.empty() && name != line && std::all_of(name.begin(), name.end(), http::isToken));
    const Bytes value = http::trimmed(line.substr(name.size() + 1));
    if (http::equalsLower(name, "content-length")) {
      REQUIRE(++lengths == 1 && std::stoull(std::string(value)) == head.contentLength);
    }
    if (http::equalsLower(name, "transfer-encoding")) REQUIRE(++codings == 1 && http::equalsLower(value, "chunked"));
  }
  REQUIRE(lengths + codings <= 1 && head.chunked == (codings == 1) && (lengths == 1 || head.contentLength == 0));
}

HeadVerdict judge(const std::vector<Bytes>& pieces, size_t limitBytes) {
  HeadVerdict verdict;
  fuzz::feed(pieces, [&](Bytes input) {
    http::Head head;
    verdict.status = http::parseHead(input, limitBytes, head);
    if (verdict.status == http::kParsed) {
      REQUIRE(head.size <= std::min(input.size(), limitBytes));
      checkAccepted(input.substr(0, head.size), head);
      verdict.fields = {
          std::string(head.method), std::string(head.target), head.size, head.contentLength, head.chunked, head.legacy,
          head.keepAlive,           head.expectsContinue};
    }
    REQUIRE(verdict.status != http::kIncomplete || input.size() < limitBytes);
    return verdict.status == http::kIncomplete;
  });
  return verdict;
}

}  // namespace

FUZZ(choices) {
  const size_t limitBytes = 64 + 4 * choices.ConsumeIntegral<uint8_t>();
  const std::string stream = fuzz::streamOf(choices, 1024);
  REQUIRE(judge({stream}, limitBytes) == judge(fuzz::piecesOf(stream), limitBytes));
}
