// A chunked body has the same data and the same end however it is cut, and decoding undoes encoding.
#include "codec/chunked.h"

#include "codec/http_reply.h"
#include "fuzz.h"

using namespace pentaloop;

namespace {

struct Decoded {
  std::string data;
  size_t consumed = 0;
  bool done = false;
  bool failed = false;
  bool operator==(const Decoded&) const = default;
};

Decoded decode(const std::vector<Bytes>& pieces) {
  http::ChunkedDecoder decoder;
  std::string data;
  const size_t consumed = fuzz::feed(pieces, [&](Bytes& input) {
    while (!input.empty() && !decoder.done() && !decoder.failed()) data += decoder.next(input);
    return !decoder.done() && !decoder.failed();
  });
  return {data, consumed, decoder.done(), decoder.failed()};
}

}  // namespace

FUZZ(choices) {
  const std::string stream = fuzz::streamOf(choices, 20'000);
  const std::vector<Bytes> pieces = fuzz::piecesOf(stream);
  const Decoded whole = decode({stream});
  REQUIRE(whole == decode(pieces));
  REQUIRE(!whole.done || stream.substr(0, whole.consumed).ends_with("\r\n\r\n"));

  http::HeadWriter writer;
  std::string encoded;
  for (const Bytes piece : pieces) encoded.append(writer.chunkSize(piece.size())).append(piece).append("\r\n");
  encoded += "0\r\n\r\n";
  REQUIRE(decode({encoded, "next"}) == Decoded{stream, encoded.size(), true, false});
}
