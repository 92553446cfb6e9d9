#pragma once

#include <cstdint>
#include <string>

#include "memory/bytes.h"

namespace pentaloop {

// With neither a delimiter nor a prefix, whatever has arrived is a message.
struct Framing {
  std::string delimiter;
  bool dropsCr = false;  // before the delimiter
  int prefixBytes = 0;
  bool littleEndian = false;
};

// Cuts one connection's bytes into messages. A long one comes out in pieces, so it need not be held whole.
class FrameCutter {
 public:
  // An incomplete message is left in the input until this much of it has come.
  static constexpr size_t kPieceBytes = 32 * 1024;

  enum class Found : uint8_t { kNothing, kPiece, kLastPiece, kTooLarge };
  struct Cut {
    Found found = Found::kNothing;
    Bytes data;
  };

  // Consumes from `input` what it returns, with the framing around it.
  Cut next(const Framing& framing, size_t limitBytes, Bytes& input);

  // Whether the next piece belongs to a message that has begun.
  bool midMessage() const { return progress_ > 0; }

 private:
  Cut byDelimiter(const Framing& framing, size_t limitBytes, Bytes& input);
  Cut byPrefix(const Framing& framing, size_t limitBytes, Bytes& input);

  uint32_t progress_ = 0;  // bytes given out so far with a delimiter, and bytes to come with a prefix
};

}  // namespace pentaloop
