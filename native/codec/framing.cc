#include "codec/framing.h"

namespace pentaloop {

FrameCutter::Cut FrameCutter::next(const Framing& framing, size_t limitBytes, Bytes& input) {
  if (input.empty()) return {};
  if (framing.prefixBytes > 0) return byPrefix(framing, limitBytes, input);
  if (!framing.delimiter.empty()) return byDelimiter(framing, limitBytes, input);
  return {Found::kLastPiece, takeFront(input, limitBytes)};
}

FrameCutter::Cut FrameCutter::byDelimiter(const Framing& framing, size_t limitBytes, Bytes& input) {
  const Bytes delimiter = framing.delimiter;
  const size_t end = input.find(delimiter);
  if (end != Bytes::npos) {
    Bytes data = input.substr(0, end);
    if (framing.dropsCr && data.ends_with('\r')) data.remove_suffix(1);
    if (progress_ + data.size() > limitBytes) return {Found::kTooLarge, {}};
    input.remove_prefix(end + delimiter.size());
    progress_ = 0;
    return {Found::kLastPiece, data};
  }
  // The last bytes may turn out to be framing.
  const size_t unsure = delimiter.size() - 1 + (framing.dropsCr && input.ends_with('\r'));
  const size_t sure = input.size() > unsure ? input.size() - unsure : 0;
  if (progress_ + sure > limitBytes) return {Found::kTooLarge, {}};
  if (sure < kPieceBytes) return {};
  progress_ += sure;
  return {Found::kPiece, takeFront(input, sure)};
}

FrameCutter::Cut FrameCutter::byPrefix(const Framing& framing, size_t limitBytes, Bytes& input) {
  if (progress_ == 0) {
    const size_t width = framing.prefixBytes;
    if (input.size() < width) return {};
    uint32_t length = 0;
    for (size_t i = 0; i < width; i++) {
      length = length << 8 | static_cast<uint8_t>(input[framing.littleEndian ? width - 1 - i : i]);
    }
    if (length > limitBytes) return {Found::kTooLarge, {}};
    if (input.size() - width < length && input.size() < kPieceBytes) return {};
    input.remove_prefix(width);
    progress_ = length;
  }
  const Bytes data = takeFront(input, progress_);
  progress_ -= data.size();
  return {progress_ == 0 ? Found::kLastPiece : Found::kPiece, data};
}

}  // namespace pentaloop
