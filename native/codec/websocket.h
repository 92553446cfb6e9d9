// WebSocket frames (RFC 6455, section 5), as a server reads and writes them.
// Of permessage-deflate (RFC 7692), this knows only the bit that marks a compressed message.
#pragma once

#include <array>
#include <cstdint>

#include "codec/websocket_utf8.h"
#include "memory/bytes.h"

namespace pentaloop::websocket {

enum class Opcode : uint8_t { kContinuation = 0, kText = 1, kBinary = 2, kClose = 8, kPing = 9, kPong = 10 };

// Close codes.
inline constexpr uint16_t kGoingAway = 1001;
inline constexpr uint16_t kProtocolError = 1002;
inline constexpr uint16_t kNoCode = 1005;    // never sent: the close frame was empty
inline constexpr uint16_t kAbnormal = 1006;  // never sent: there was no close frame
inline constexpr uint16_t kBadText = 1007;
inline constexpr uint16_t kPolicyViolation = 1008;
inline constexpr uint16_t kTooLarge = 1009;
inline constexpr uint16_t kInternalError = 1011;
inline constexpr uint16_t kTryAgainLater = 1013;

inline constexpr size_t kMaxControlBytes = 125;

// What goes before the payload of a frame from the server.
class FrameHead {
 public:
  FrameHead(Opcode opcode, uint64_t length, bool last = true, bool deflated = false);
  Bytes bytes() const { return {bytes_.data(), size_}; }

 private:
  std::array<char, 10> bytes_{};
  uint8_t size_ = 2;
};

// Reads one client's frames. A long message comes out in pieces, so it need not be held whole.
class FrameReader {
 public:
  // An incomplete frame is left in the input until this much of it has come.
  static constexpr size_t kPieceBytes = 32 * 1024;

  enum class Found : uint8_t { kNothing, kPiece, kLastPiece, kPing, kPong, kClose, kFailed };
  struct Item {
    Found found = Found::kNothing;
    Bytes data;             // unmasked; of kClose, the reason
    uint16_t code = 0;      // the peer's with kClose, and the one to close with after kFailed
    bool text = false;      // a piece of a text message, which may end inside a character
    bool ascii = false;     // and all of that message so far is ASCII
    bool deflated = false;  // a piece of a compressed message, whose text is checked once it is inflated
  };

  explicit FrameReader(bool mayDeflate = false) : mayDeflate_(mayDeflate) {}

  // Consumes from `input` what it returns, and joins fragments that follow each other there. `data` lies in
  // `out`, which must have room for all of `input`. With kNothing, more input is needed. After kClose or kFailed
  // the reader must not be used again. A message may have `limitBytes`.
  Item next(uint32_t limitBytes, Bytes& input, char* out);

  // Whether a message has begun and not ended.
  bool midMessage() const { return opcode_ != Opcode::kContinuation; }

 private:
  struct Head;

  bool parseHead(Bytes input, Head& head) const;
  uint16_t faultOf(const Head& head, uint32_t limitBytes) const;
  static Item control(const Head& head, Bytes& input, char* out);
  Item piece(Bytes data, bool last);

  std::array<char, 4> mask_{};  // turned so that its first byte is for the next of the payload
  uint32_t frameBytes_ = 0;     // still to come
  uint32_t messageBytes_ = 0;   // with all of the current frame
  Opcode opcode_ = Opcode::kContinuation;
  // Every idle connection has room for a reader, and a byte more here would cost it eight.
  bool lastFrame_ : 1 = false;
  bool mayDeflate_ : 1;
  bool deflated_ : 1 = false;
  Utf8Checker utf8_;
};

}  // namespace pentaloop::websocket
