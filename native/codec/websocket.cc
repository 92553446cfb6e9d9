#include "codec/websocket.h"

#include <algorithm>
#include <cstring>

namespace pentaloop::websocket {
namespace {

using Found = FrameReader::Found;
using Mask = std::array<char, 4>;

constexpr uint8_t kFinBit = 0x80;
constexpr uint8_t kReservedBits = 0x70;
constexpr uint8_t kDeflatedBit = 0x40;
constexpr uint8_t kMaskBit = 0x80;
constexpr uint8_t kLength16 = 126;
constexpr uint8_t kLength64 = 127;

size_t widthOf(uint8_t shortLength) { return shortLength == kLength64 ? 8 : shortLength == kLength16 ? 2 : 0; }

uint64_t bigEndian(Bytes bytes) {
  uint64_t value = 0;
  for (const char c : bytes) value = value << 8 | static_cast<uint8_t>(c);
  return value;
}

// Leaves `mask` ready for the bytes that follow.
Bytes unmask(Bytes masked, Mask& mask, char* out) {
  uint32_t half = 0;
  std::memcpy(&half, mask.data(), sizeof half);
  const uint64_t wide = uint64_t{half} << 32 | half;
  size_t at = 0;
  for (uint64_t word = 0; at + sizeof word <= masked.size(); at += sizeof word) {
    std::memcpy(&word, masked.data() + at, sizeof word);
    word ^= wide;
    std::memcpy(out + at, &word, sizeof word);
  }
  for (; at < masked.size(); at++) out[at] = static_cast<char>(masked[at] ^ mask[at % 4]);
  std::rotate(mask.begin(), mask.begin() + at % 4, mask.end());
  return {out, at};
}

// RFC 6455, 7.4, with 1012 to 1014 from the registry that it set up.
bool mayBeSent(uint16_t code) {
  return (code >= 1000 && code <= 1003) || (code >= 1007 && code <= 1014) || (code >= 3000 && code <= 4999);
}

FrameReader::Item failure(uint16_t code) { return {Found::kFailed, {}, code}; }

}  // namespace

FrameHead::FrameHead(Opcode opcode, uint64_t length, bool last, bool deflated) {
  const uint8_t shortLength = length < kLength16 ? length : length <= UINT16_MAX ? kLength16 : kLength64;
  bytes_[0] = static_cast<char>((last ? kFinBit : 0) | (deflated ? kDeflatedBit : 0) | static_cast<uint8_t>(opcode));
  bytes_[1] = static_cast<char>(shortLength);
  for (size_t left = widthOf(shortLength); left > 0; left--) {
    bytes_[size_++] = static_cast<char>(length >> (8 * (left - 1)));
  }
}

struct FrameReader::Head {
  Opcode opcode = Opcode::kContinuation;
  bool last = false;
  bool deflated = false;
  bool wellFormed = false;
  size_t size = 0;
  uint64_t length = 0;
  Mask mask{};

  bool isControl() const { return opcode >= Opcode::kClose; }
};

// False if it is incomplete. Two bytes are enough to tell most that are not well formed.
bool FrameReader::parseHead(Bytes input, Head& head) const {
  if (input.size() < 2) return false;
  const auto first = static_cast<uint8_t>(input[0]);
  const auto second = static_cast<uint8_t>(input[1]);
  const uint8_t shortLength = second & ~kMaskBit;
  head.opcode = static_cast<Opcode>(first & 0x0f);
  head.last = (first & kFinBit) != 0;
  const bool known = head.isControl() ? head.opcode <= Opcode::kPong && head.last && shortLength <= kMaxControlBytes
                                      : head.opcode <= Opcode::kBinary;
  const bool begins = head.opcode == Opcode::kText || head.opcode == Opcode::kBinary;
  head.deflated = mayDeflate_ && begins && (first & kDeflatedBit) != 0;
  if (!known || (first & kReservedBits) != (head.deflated ? kDeflatedBit : 0) || !(second & kMaskBit)) return true;
  const size_t width = widthOf(shortLength);
  head.size = 2 + width + head.mask.size();
  if (input.size() < head.size) return false;
  head.length = width == 0 ? shortLength : bigEndian(input.substr(2, width));
  head.wellFormed = head.length <= INT64_MAX;
  std::memcpy(head.mask.data(), input.data() + 2 + width, head.mask.size());
  return true;
}

uint16_t FrameReader::faultOf(const Head& head, uint32_t limitBytes) const {
  if (!head.wellFormed) return kProtocolError;
  if (head.isControl()) return 0;
  if ((head.opcode == Opcode::kContinuation) != midMessage()) return kProtocolError;
  return messageBytes_ + head.length > limitBytes ? kTooLarge : 0;
}

FrameReader::Item FrameReader::next(uint32_t limitBytes, Bytes& input, char* out) {
  size_t size = 0;
  for (;;) {
    if (frameBytes_ == 0) {
      Head head;
      if (!parseHead(input, head)) break;
      const uint16_t fault = faultOf(head, limitBytes);
      // What came before has its say first, so that the outcome does not depend on how the input was cut.
      if (size > 0 && (fault != 0 || head.isControl())) break;
      if (fault != 0) return failure(fault);
      if (input.size() - head.size < std::min<uint64_t>(head.length, kPieceBytes)) break;
      input.remove_prefix(head.size);
      if (head.isControl()) return control(head, input, out);
      if (!midMessage()) opcode_ = head.opcode;
      deflated_ |= head.deflated;
      mask_ = head.mask;
      lastFrame_ = head.last;
      frameBytes_ = head.length;
      messageBytes_ += head.length;
    } else if (input.size() < std::min<size_t>(frameBytes_, kPieceBytes)) {
      break;
    }
    const size_t taken = unmask(takeFront(input, frameBytes_), mask_, out + size).size();
    size += taken;
    frameBytes_ -= taken;
    if (frameBytes_ == 0 && lastFrame_) return piece({out, size}, true);
  }
  return size > 0 ? piece({out, size}, false) : Item{};
}

FrameReader::Item FrameReader::piece(Bytes data, bool last) {
  const bool text = opcode_ == Opcode::kText;
  const bool checked = text && !deflated_;
  if (checked && (!utf8_.accept(data) || (last && !utf8_.complete()))) return failure(kBadText);
  const Item item{last ? Found::kLastPiece : Found::kPiece, data, 0, text, checked && utf8_.ascii(), deflated_};
  if (last) *this = FrameReader(mayDeflate_);
  return item;
}

FrameReader::Item FrameReader::control(const Head& head, Bytes& input, char* out) {
  Mask mask = head.mask;
  Bytes data = unmask(takeFront(input, head.length), mask, out);
  if (head.opcode != Opcode::kClose) return {head.opcode == Opcode::kPing ? Found::kPing : Found::kPong, data};
  if (data.empty()) return {Found::kClose, data, kNoCode};
  // A single byte makes no code that may be sent.
  const auto code = static_cast<uint16_t>(bigEndian(takeFront(data, 2)));
  if (!mayBeSent(code)) return failure(kProtocolError);
  Utf8Checker reason;
  if (!reason.accept(data) || !reason.complete()) return failure(kBadText);
  return {Found::kClose, data, code};
}

}  // namespace pentaloop::websocket
