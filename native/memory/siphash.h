#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace pentaloop {

// SipHash-1-3. Clients often choose a table's keys, and without the secret they cannot make them collide.
inline uint64_t sipHash(uint64_t secret0, uint64_t secret1, std::string_view bytes) {
  static_assert(std::endian::native == std::endian::little);
  uint64_t a = secret0 ^ 0x736f6d6570736575;
  uint64_t b = secret1 ^ 0x646f72616e646f6d;
  uint64_t c = secret0 ^ 0x6c7967656e657261;
  uint64_t d = secret1 ^ 0x7465646279746573;
  const auto absorb = [&](uint64_t word) {
    d ^= word;
    a += b;
    c += d;
    b = std::rotl(b, 13) ^ a;
    d = std::rotl(d, 16) ^ c;
    a = std::rotl(a, 32) + d;
    c += b;
    b = std::rotl(b, 17) ^ c;
    d = std::rotl(d, 21) ^ a;
    c = std::rotl(c, 32);
    a ^= word;
  };
  uint64_t last = uint64_t{bytes.size()} << 56;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.data(), 8);
    absorb(word);
  }
  for (size_t i = 0; i < bytes.size(); i++) last |= uint64_t{static_cast<uint8_t>(bytes[i])} << (8 * i);
  absorb(last);
  c ^= 0xff;
  for (int round = 0; round < 3; round++) absorb(0);
  return a ^ b ^ c ^ d;
}

}  // namespace pentaloop
