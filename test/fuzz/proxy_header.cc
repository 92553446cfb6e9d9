// More input never changes the verdict on a PROXY header, and a header is complete only once all of it has come.
#include "codec/proxy_header.h"

#include "fuzz.h"

using namespace pentaloop;

namespace {

auto verdictOn(const std::vector<Bytes>& pieces) {
  using Status = proxy::Header::Status;
  proxy::Header header;
  fuzz::feed(pieces, [&](Bytes input) {
    header = proxy::parseHeader(input);
    REQUIRE(header.status != Status::kIncomplete || input.size() < proxy::kMaxHeaderBytes);
    REQUIRE(header.status != Status::kComplete || (header.sizeBytes > 0 && header.sizeBytes <= input.size()));
    return header.status == Status::kIncomplete;
  });
  REQUIRE(!header.client || header.client->version == 4 || header.client->version == 6);
  return std::tuple(header.status, header.sizeBytes, std::string(header.client ? bytesOf(*header.client) : ""));
}

}  // namespace

FUZZ(choices) {
  const std::string stream = fuzz::streamOf(choices, 20'000);
  const auto whole = verdictOn({stream});
  REQUIRE(whole == verdictOn(fuzz::piecesOf(stream)));
  if (const size_t size = std::get<1>(whole); size > 0) REQUIRE(whole == verdictOn({Bytes(stream).substr(0, size)}));
}
