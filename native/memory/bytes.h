#pragma once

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

}  // namespace pentaloop
