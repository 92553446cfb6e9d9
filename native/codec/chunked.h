#pragma once

#include <cstdint>
#include <string>

#include "memory/bytes.h"

namespace pentaloop::http {

// Decodes a chunked body (RFC 9112, 7.1) that arrives in any pieces. Extensions are checked and dropped.
class ChunkedDecoder {
 public:
  // For one chunk's size line, and for all trailers.
  static constexpr uint16_t kMaxOverheadBytes = 16 * 1024;

  // Consumes `input` up to the end of the next run of data, and returns that run. It may be empty. What it passes of
  // the trailers is added to `trailers`.
  Bytes next(Bytes& input, std::string* trailers = nullptr);

  bool done() const { return state_ == State::kDone; }
  bool failed() const { return state_ == State::kFailed; }

 private:
  enum class State : uint8_t {
    kSizeStart,
    kSize,
    kNameStart,  // of an extension
    kName,
    kValueStart,
    kValue,
    kAfterQuoted,
    kQuoted,
    kEscaped,
    kSizeLf,
    kData,
    kDataCr,
    kDataLf,
    kTrailerStart,
    kTrailerName,
    kTrailerValue,
    kTrailerLf,
    kFinalLf,
    kDone,
    kFailed,
  };

  State step(char c);
  State stepTrailerName(char c);

  uint64_t remaining_ = 0;
  uint16_t overhead_ = 0;
  State state_ = State::kSizeStart;
  uint8_t nameBytes_ = 0;  // of the trailer in hand, for as long as it could be one of the framing fields
  uint8_t candidates_ = 0;
};

}  // namespace pentaloop::http
