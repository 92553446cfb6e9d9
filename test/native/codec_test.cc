// The codecs' answers to known inputs. test/fuzz checks that cutting the input changes none of them.
#include "check.h"
#include "codec/chunked.h"
#include "codec/framing.h"
#include "codec/http_head.h"
#include "codec/http_reply.h"

using namespace pentaloop;
using namespace std::string_literals;

namespace {

int statusOf(const std::string& text, size_t limitBytes = 1024) {
  http::Head head;
  return http::parseHead(text, limitBytes, head);
}

int statusWith(const std::string& fields) { return statusOf("POST / HTTP/1.1\r\nHost: a\r\n" + fields + "\r\n\r\n"); }

// The data, then what was left; or "failed".
std::string dechunked(Bytes input) {
  http::ChunkedDecoder decoder;
  std::string data;
  while (!input.empty() && !decoder.done() && !decoder.failed()) data += decoder.next(input);
  return decoder.failed() ? "failed" : data + (decoder.done() ? "|" : "...") + std::string(input);
}

std::string framed(const Framing& framing, size_t limitBytes, Bytes input) {
  FrameCutter cutter;
  for (std::string all;;) {
    const auto [found, data] = cutter.next(framing, limitBytes, input);
    if (found == FrameCutter::Found::kTooLarge) return all + "too large";
    if (found == FrameCutter::Found::kNothing) return all + std::string(input);
    all += "[" + std::string(data) + "]";
  }
}

}  // namespace

TEST(headGivesWhatDecidesARequestsEnd) {
  const std::string text = "PUT /a?b HTTP/1.1\r\nhOsT:a\r\nContent-Length:\t012 \r\nExpect: 100-Continue\r\n\r\n";
  const std::string withBody = text + "body";
  http::Head head;
  CHECK(http::parseHead(withBody, text.size(), head) == http::kParsed);
  CHECK(head.method == "PUT" && head.target == "/a?b" && head.size == text.size() && head.contentLength == 12);
  CHECK(head.keepAlive && head.expectsContinue && !head.chunked && !head.legacy);
  for (size_t size = 0; size < text.size(); size++) CHECK(statusOf(text.substr(0, size)) == http::kIncomplete);
  CHECK(statusOf(text, text.size() - 1) == 431 && statusOf(text, 10) == 414);
}

TEST(headRefusesWhatTwoParsersCouldReadDifferently) {
  for (const std::string& fields :
       {"Content-Length: 1\r\nContent-Length: 1"s, "Content-Length: +1"s, "Content-Length: 1,1"s, "Content-Length:"s,
        "Content-Length: 18446744073709551616"s, "Content-Length : 1"s, "Transfer-Encoding: gzip"s,
        "Content-Length: 1\r\nTransfer-Encoding: chunked"s, "Transfer-Encoding: chunked, chunked"s, "A: b\r\n c"s,
        "A: b\nB: c"s, "A: b\rB: c"s, "A: 12345678\0"s, "A: 12345678\x7f"s, ": b"s, "Host: b"s}) {
    CHECK(statusWith(fields) == 400);
  }
  CHECK(statusWith("A: caf\xc3\xa9\tau lait") == http::kParsed);
  CHECK(statusWith("Transfer-Encoding: gzip, chunked") == 501 && statusWith("Expect: more") == 417);
  CHECK(statusOf("GET / HTTP/1.1\r\n\r\n") == 400 && statusOf("GET / HTTP/1.0\r\n\r\n") == http::kParsed);
  CHECK(statusOf("GET / HTTP/2.0\r\n") == 505 && statusOf("GET  / HTTP/1.1\r\n") == 400);
}

TEST(chunkedDropsExtensionsAndTrailers) {
  CHECK(dechunked("2;a=\"\\\"\"\r\nab\r\n00A\r\n0123456789\r\n0\r\nA: b\r\n\r\nnext") == "ab0123456789|next");
  CHECK(dechunked("5\r\nab") == "ab...");
  for (const Bytes bad : {"\r\n", "-1\r\n", "0x1\r\n", "1\na", "1\r\nab", "1;\n", "100000000000000", "0\r\n a: b"}) {
    CHECK(dechunked(bad) == "failed");
  }
  CHECK(dechunked("1;" + std::string(http::ChunkedDecoder::kMaxOverheadBytes, 'x')) == "failed");
}

TEST(framingCountsOnlyTheMessageAgainstItsLimit) {
  CHECK(framed({"\n", true}, 3, "abc\r\n\nabc\r") == "[abc][]abc\r");
  CHECK(framed({"\n", true}, 3, "a\nabcd") == "[a]too large");
  CHECK(framed({"", false, 2}, 3, "\0\3abc\0\0\0\4"s) == "[abc][]too large");
  CHECK(framed({"", false, 4, true}, 3, "\1\0\0\0a\2"s) == "[a]\2");
  CHECK(framed({}, 3, "abcd") == "[abc][d]");
}

TEST(replyHeadHasRoomForItsLongestForm) {
  http::HeadWriter writer;
  writer.setTime(784111777);
  CHECK(
      writer.lines(
          {431, http::BodyType::kText, false, http::Delimiting::kLength, http::Persistence::kKeepAlive, UINT64_MAX}) ==
      "HTTP/1.1 431 Request Header Fields Too Large\r\nDate: Sun, 06 Nov 1994 08:49:37 GMT\r\n"
      "Content-Type: text/plain; charset=utf-8\r\nContent-Length: 18446744073709551615\r\nConnection: keep-alive\r\n");
  CHECK(writer.chunkSize(4011) == "fab\r\n");
}
