// The character classes of RFC 9110.
#pragma once

#include <array>
#include <cstdint>

#include "memory/bytes.h"

namespace pentaloop::http {

inline constexpr auto kTokenTable = [] {
  std::array<bool, 256> table{};
  for (int c = '0'; c <= '9'; c++) table[c] = true;
  for (int c = 'a'; c <= 'z'; c++) table[c] = table[c - 'a' + 'A'] = true;
  for (const char c : Bytes("!#$%&'*+-.^_`|~")) table[c] = true;
  return table;
}();

constexpr bool isToken(char c) { return kTokenTable[static_cast<uint8_t>(c)]; }
constexpr bool isBlank(char c) { return c == ' ' || c == '\t'; }
constexpr bool isDigit(char c) { return c >= '0' && c <= '9'; }
constexpr bool isLetter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
constexpr bool isControl(char c) { return static_cast<uint8_t>(c) < ' ' || c == 0x7f; }
constexpr bool isFieldByte(char c) { return !isControl(c) || c == '\t'; }

// -1 if it is no such digit.
constexpr int hexValue(char c) {
  return isDigit(c) ? c - '0' : isLetter(c) && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : -1;
}

constexpr bool equalsLower(Bytes text, Bytes lower) {
  if (text.size() != lower.size()) return false;
  for (size_t i = 0; i < lower.size(); i++) {
    if ((text[i] >= 'A' && text[i] <= 'Z' ? text[i] | 0x20 : text[i]) != lower[i]) return false;
  }
  return true;
}

constexpr Bytes trimmed(Bytes text) {
  while (!text.empty() && isBlank(text.front())) text.remove_prefix(1);
  while (!text.empty() && isBlank(text.back())) text.remove_suffix(1);
  return text;
}

// If `line` starts with `lowerName`, cuts it down to what follows.
inline bool takeName(Bytes& line, Bytes lowerName) {
  if (!equalsLower(line.substr(0, lowerName.size()), lowerName)) return false;
  line = trimmed(line.substr(lowerName.size()));
  return true;
}

// Splits off the first element of a comma-separated list.
inline Bytes takeElement(Bytes& list) {
  const Bytes element = takeFront(list, list.find(','));
  takeFront(list, 1);
  return trimmed(element);
}

}  // namespace pentaloop::http
