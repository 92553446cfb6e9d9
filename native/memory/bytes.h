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

inline std::string hexOf(Bytes bytes) {
  constexpr Bytes kDigits = "0123456789abcdef";
  std::string hex;
  for (const uint8_t byte : bytes) hex.append({kDigits[byte >> 4], kDigits[byte & 15]});
  return hex;
}

}  // namespace pentaloop
