#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace pentaloop {

// Bytes that someone else owns.
using Bytes = std::string_view;

template <typename T>
Bytes bytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// Splits off up to `count` bytes from the front.
inline Bytes takeFront(Bytes& bytes, size_t count) {
  const Bytes front = bytes.substr(0, count);
  bytes.remove_prefix(front.size());
  return front;
}

// FNV-1a, which can be continued: a path's hash leads to that of the path with one more segment.
struct TextHash {
  TextHash then(Bytes text) const {
    uint64_t next = value;
    for (const uint8_t byte : text) next = (next ^ byte) * 0x100000001b3;
    return {next};
  }

  uint64_t value = 0xcbf29ce484222325;
};

inline std::string hexOf(Bytes bytes) {
  constexpr Bytes kDigits = "0123456789abcdef";
  std::string hex;
  for (const uint8_t byte : bytes) hex.append({kDigits[byte >> 4], kDigits[byte & 15]});
  return hex;
}

}  // namespace pentaloop
