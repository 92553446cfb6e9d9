// What the targets share. A parser's input is the front of the fuzzer's; its settings come from the back.
#pragma once

#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <array>
#include <bit>
#include <random>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "memory/bytes.h"
#include "sys/error.h"

#define FUZZ(choices)                                                       \
  static void fuzzOnce(FuzzedDataProvider&);                                \
  extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) { \
    FuzzedDataProvider provider(data, size);                                \
    fuzzOnce(provider);                                                     \
    return 0;                                                               \
  }                                                                         \
  static void fuzzOnce(FuzzedDataProvider&(choices))

#define REQUIRE(...) PENTALOOP_ASSERT((__VA_ARGS__))

namespace fuzz {

using pentaloop::Bytes;

// The rest of the input. One byte of it may be repeated, to reach sizes at which a parser changes its ways.
inline std::string streamOf(FuzzedDataProvider& choices, size_t longestRun) {
  const bool stretched = choices.ConsumeIntegral<uint8_t>() >= 240;
  const size_t at = choices.ConsumeIntegral<uint8_t>();
  const size_t run = choices.ConsumeIntegral<uint8_t>() * longestRun / 255;
  std::string stream = choices.ConsumeRemainingBytesAsString();
  if (stretched && at < stream.size()) stream.insert(at, run, stream[at]);
  return stream;
}

// The same cuts for the same stream. Short and long pieces are both likely.
inline std::vector<Bytes> piecesOf(Bytes stream) {
  std::minstd_rand random(std::hash<Bytes>()(stream));
  std::vector<Bytes> pieces;
  while (!stream.empty()) {
    const size_t longest = random() % 4 == 0 ? stream.size() / 2 + 1 : 3;
    pieces.push_back(pentaloop::takeFront(stream, 1 + random() % longest));
  }
  return pieces;
}

// Feeds pieces as a connection does: what `consume(Bytes&)` leaves comes again, until it returns false. The input
// always fills its allocation, so ASan sees a read past either end. Returns how many bytes were consumed.
template <typename Consume>
size_t feed(const std::vector<Bytes>& pieces, Consume consume) {
  std::string kept;
  size_t consumed = 0;
  for (const Bytes piece : pieces) {
    kept += piece;
    const std::vector<char> exact(kept.begin(), kept.end());
    Bytes input(exact.data(), exact.size());
    const bool goesOn = consume(input);
    consumed += kept.size() - input.size();
    kept = input;
    if (!goesOn) break;
  }
  return consumed;
}

}  // namespace fuzz
