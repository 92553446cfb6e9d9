#include "codec/chunked.h"

#include "codec/http_syntax.h"

namespace pentaloop::http {
namespace {

// As trailers, these could be merged into the head by whoever reads the request next.
constexpr std::array<Bytes, 3> kFramingFields = {"content-length:", "transfer-encoding:", "connection:"};

}  // namespace

Bytes ChunkedDecoder::next(Bytes& input, std::string* trailers) {
  while (!input.empty() && !done() && !failed()) {
    if (state_ == State::kData) {
      const Bytes data = takeFront(input, remaining_);
      remaining_ -= data.size();
      overhead_ = 0;
      if (remaining_ == 0) state_ = State::kDataCr;
      return data;
    }
    if (trailers && state_ >= State::kTrailerStart) *trailers += input.front();
    state_ = ++overhead_ > kMaxOverheadBytes ? State::kFailed : step(input.front());
    input.remove_prefix(1);
  }
  return {};
}

ChunkedDecoder::State ChunkedDecoder::stepTrailerName(char c) {
  for (size_t i = 0; i < kFramingFields.size(); i++) {
    if ((candidates_ & (1 << i)) && !equalsLower({&c, 1}, kFramingFields[i].substr(nameBytes_, 1)))
      candidates_ ^= 1 << i;
  }
  if (candidates_ != 0) nameBytes_++;
  if (c == ':') return candidates_ == 0 ? State::kTrailerValue : State::kFailed;
  return isToken(c) ? State::kTrailerName : State::kFailed;
}

ChunkedDecoder::State ChunkedDecoder::step(char c) {
  const auto onlyIf = [](bool valid, State next) { return valid ? next : State::kFailed; };
  // The RFC tolerates blanks between these. Parsers disagree about them, so they are refused.
  const State afterElement = c == ';' ? State::kNameStart : onlyIf(c == '\r', State::kSizeLf);
  switch (state_) {
    case State::kSizeStart:
    case State::kSize:
      if (const int digit = hexValue(c); digit >= 0) {
        remaining_ = remaining_ * 16 + digit;
        return onlyIf(remaining_ < uint64_t{1} << 56, State::kSize);
      }
      return onlyIf(state_ == State::kSize, afterElement);
    case State::kNameStart:
      return onlyIf(isToken(c), State::kName);
    case State::kName:
      return isToken(c) ? State::kName : c == '=' ? State::kValueStart : afterElement;
    case State::kValueStart:
      return c == '"' ? State::kQuoted : onlyIf(isToken(c), State::kValue);
    case State::kValue:
      return isToken(c) ? State::kValue : afterElement;
    case State::kAfterQuoted:
      return afterElement;
    case State::kQuoted:
      if (c == '"') return State::kAfterQuoted;
      return c == '\\' ? State::kEscaped : onlyIf(isFieldByte(c), State::kQuoted);
    case State::kEscaped:
      return onlyIf(isFieldByte(c), State::kQuoted);
    case State::kSizeLf:
      return onlyIf(c == '\n', remaining_ > 0 ? State::kData : State::kTrailerStart);
    case State::kDataCr:
      return onlyIf(c == '\r', State::kDataLf);
    case State::kDataLf:
      return onlyIf(c == '\n', State::kSizeStart);
    case State::kTrailerStart:
      nameBytes_ = 0;
      candidates_ = (1 << kFramingFields.size()) - 1;
      return c == '\r' ? State::kFinalLf : onlyIf(isToken(c), stepTrailerName(c));
    case State::kTrailerName:
      return stepTrailerName(c);
    case State::kTrailerValue:
      return c == '\r' ? State::kTrailerLf : onlyIf(isFieldByte(c), State::kTrailerValue);
    case State::kTrailerLf:
      return onlyIf(c == '\n', State::kTrailerStart);
    case State::kFinalLf:
      return onlyIf(c == '\n', State::kDone);
    default:
      return State::kFailed;
  }
}

}  // namespace pentaloop::http
