// Content codings: which one a client wants, and the encoders, which are Node's own.
#pragma once

#include <array>
#include <vector>

#include "memory/bytes.h"

namespace pentaloop::http {

enum class Encoding : uint8_t { kGzip, kBrotli, kZstd };
inline constexpr std::array<Bytes, 3> kEncodingNames{"gzip", "br", "zstd"};
inline constexpr std::array<Bytes, 3> kEncodingExtensions{".gz", ".br", ".zst"};

// What an Accept-Encoding gives a coding, in thousandths. -1 if it says nothing.
int weightOf(Bytes accepted, Bytes lowerCoding);
// Fills `ranked` with those of `offered` that the client would rather have than the plain body, the best first.
void rankEncodings(Bytes accepted, const std::vector<Encoding>& offered, std::vector<Encoding>& ranked);

// For a result that is kept, so it takes its time. Empty if it fails, or if Node does not export the encoder.
std::string compress(Encoding encoding, Bytes plain);

}  // namespace pentaloop::http
