#pragma once

#include <cstdint>
#include <cstring>

#include "memory/bytes.h"

namespace pentaloop::websocket {

// Checks text that arrives in any pieces against RFC 3629, section 4.
class Utf8Checker {
 public:
  // False at the first byte that no valid text can have there.
  bool accept(Bytes bytes) {
    while (!bytes.empty()) {
      if (missing_ == 0) skipAscii(bytes);
      for (const char c : takeFront(bytes, sizeof(uint64_t))) {
        if (!step(static_cast<uint8_t>(c))) return false;
      }
    }
    return true;
  }

  // Whether the text so far ends with a whole character.
  bool complete() const { return missing_ == 0; }
  bool ascii() const { return lead_ == 0; }

 private:
  static void skipAscii(Bytes& bytes) {
    for (uint64_t word = 0; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
      std::memcpy(&word, bytes.data(), sizeof word);
      if (word & 0x8080808080808080) return;
    }
  }

  bool step(uint8_t byte) {
    if (missing_ == 0) {
      if (byte < 0x80) return true;
      lead_ = byte;
      missing_ = byte < 0xe0 ? 1 : byte < 0xf0 ? 2 : 3;
      return byte >= 0xc2 && byte <= 0xf4;
    }
    // The second byte rules out overlong forms, surrogates and what lies past U+10FFFF.
    const uint8_t lowest = lead_ == 0xe0 ? 0xa0 : lead_ == 0xf0 ? 0x90 : 0x80;
    const uint8_t highest = lead_ == 0xed ? 0x9f : lead_ == 0xf4 ? 0x8f : 0xbf;
    lead_ = byte;
    missing_--;
    return byte >= lowest && byte <= highest;
  }

  uint8_t lead_ = 0;  // the last byte that was not ASCII
  uint8_t missing_ = 0;
};

}  // namespace pentaloop::websocket
