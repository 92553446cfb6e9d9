#include "io/load/reply_reader.h"

#include <vector>

#include "check.h"

using namespace pentaloop::load;
using namespace std::string_literals;
using FormatKind = ReplyFormat::Kind;

namespace {

// Whether `stream` gives these statuses when it comes in pieces of any one size.
bool reads(const ReplyFormat& format, std::string_view stream, const std::vector<int>& expected) {
  for (size_t size = 1; size <= stream.size(); size++) {
    ReplyReader reader(format);
    std::vector<int> statuses;
    const auto isBroken = [&] { return !statuses.empty() && statuses.back() == ReplyReader::kMalformed; };
    for (size_t at = 0; at < stream.size(); at += size) {
      for (std::string_view piece = stream.substr(at, size); !piece.empty() && !isBroken();) {
        if (const int status = reader.read(piece); status != ReplyReader::kIncomplete) statuses.push_back(status);
      }
    }
    if (const int status = reader.finish(); status != ReplyReader::kIncomplete) statuses.push_back(status);
    if (statuses != expected) return false;
  }
  return true;
}

ReplyFormat formatOf(FormatKind kind, uint32_t sizeBytes = 0) {
  ReplyFormat format;
  format.kind = kind;
  format.sizeBytes = sizeBytes;
  return format;
}

bool closesAfter(std::string_view reply) {
  const ReplyFormat format;
  ReplyReader reader(format);
  CHECK(reader.read(reply) == 204);
  return reader.closing();
}

}  // namespace

TEST(replyReaderFindsTheEndOfEachKindOfBody) {
  CHECK(reads({},
              "HTTP/1.1 200 OK\r\ncontent-LENGTH:  5\r\n\r\na\r\n\r\n"
              "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 503 Busy\r\nContent-Length: 0\r\n\r\n"
              "HTTP/1.1 201 \r\nTransfer-Encoding: gzip, Chunked\r\n\r\nA;x=y\r\n0\r\n\r\n12345\r\n0\r\nT: 1\r\n\r\n"
              "HTTP/1.1 304 Not Modified\r\nContent-Length: 9\r\n\r\n"
              "HTTP/1.0 404 Not Found\r\n\r\nuntil the end",
              {200, 503, 201, 304, 404}));
  const std::string head = "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n";
  CHECK(reads(formatOf(FormatKind::kHttpHead), head + head, {200, 200}));
  CHECK(reads({}, head + "12345678", {}));
}

TEST(replyReaderRefusesWhatIsNotHttp) {
  for (const char* stream : {"+PONG\r\n", "HTTP/1.1 abc OK\r\n", "HTTP/1.1 -20 OK\r\n", "HTTP/1.1 101 Go\r\n\r\n",
                             "HTTP/1.1 200 OK\r\nContent-Length: 99999999999999999999999\r\n",
                             "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nab\r\n"}) {
    CHECK(reads({}, stream, {ReplyReader::kMalformed}));
  }
  const ReplyFormat format;
  const std::string endless(ReplyReader::kMaxLineBytes + 1, 'H');
  std::string_view input = endless;
  CHECK(ReplyReader(format).read(input) == ReplyReader::kMalformed);
}

TEST(replyReaderKnowsWhenTheServerWillClose) {
  CHECK(!closesAfter("HTTP/1.1 204 OK\r\n\r\n"));
  CHECK(closesAfter("HTTP/1.1 204 OK\r\nConnection: Close\r\n\r\n"));
  CHECK(closesAfter("HTTP/1.0 204 OK\r\n\r\n"));
  CHECK(!closesAfter("HTTP/1.0 204 OK\r\nConnection: keep-alive\r\n\r\n"));
}

TEST(replyReaderCutsTcpMessagesAndTellsARefusal) {
  ReplyFormat delimited = formatOf(FormatKind::kDelimited);
  delimited.delimiter = "aab";
  delimited.refusal = "busyaab";
  CHECK(reads(delimited, "xaaabaabbusyaabbusy!aabaa", {200, 200, 503, 200}));

  ReplyFormat prefixed = formatOf(FormatKind::kPrefixed, 2);
  CHECK(reads(prefixed, "\0\3abc\0\0\1\0"s + std::string(256, 'x') + "\0\2a"s, {200, 200, 200}));
  prefixed.littleEndian = true;
  CHECK(reads(prefixed, "\3\0abc\1\0z"s, {200, 200}));
  CHECK(reads(formatOf(FormatKind::kFixed, 3), "12345678", {200, 200}));
}
