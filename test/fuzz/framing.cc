// However a stream is cut, the cutter finds the messages that an obvious reading of all of it finds.
#include "codec/framing.h"

#include "fuzz.h"

using namespace pentaloop;

namespace {

using Messages = std::vector<std::string>;

// Up to the first message that is incomplete or too large.
Messages obviously(const Framing& framing, size_t limitBytes, Bytes stream) {
  for (Messages messages;;) {
    Bytes message;
    if (const size_t width = framing.prefixBytes; width > 0) {
      std::string prefix(takeFront(stream, width));
      if (framing.littleEndian) std::reverse(prefix.begin(), prefix.end());
      size_t length = 0;
      for (const char c : prefix) length = length * 256 + static_cast<uint8_t>(c);
      if (prefix.size() < width || stream.size() < length) return messages;
      message = takeFront(stream, length);
    } else {
      message = takeFront(stream, stream.find(framing.delimiter));
      if (takeFront(stream, framing.delimiter.size()).empty()) return messages;
      if (framing.dropsCr && message.ends_with('\r')) message.remove_suffix(1);
    }
    if (message.size() > limitBytes) return messages;
    messages.emplace_back(message);
  }
}

// The messages, and whether one was too large.
std::pair<Messages, bool> cutUp(const Framing& framing, size_t limitBytes, const std::vector<Bytes>& pieces) {
  FrameCutter cutter;
  Messages messages;
  std::string begun;
  bool tooLarge = false;
  fuzz::feed(pieces, [&](Bytes& input) {
    for (;;) {
      const auto [found, data] = cutter.next(framing, limitBytes, input);
      tooLarge = found == FrameCutter::Found::kTooLarge;
      if (tooLarge) return false;
      if (found == FrameCutter::Found::kNothing) break;
      begun += data;
      REQUIRE(begun.size() <= limitBytes && cutter.midMessage() == (found == FrameCutter::Found::kPiece));
      if (found == FrameCutter::Found::kLastPiece) messages.push_back(std::exchange(begun, {}));
    }
    REQUIRE(input.size() <= FrameCutter::kPieceBytes + framing.delimiter.size());
    return true;
  });
  return {messages, tooLarge};
}

}  // namespace

FUZZ(choices) {
  const std::array<Framing, 9> framings{{{"\n", true},
                                         {"\r\n"},
                                         {"aab"},
                                         {"abab"},
                                         {"", false, 1},
                                         {"", false, 2},
                                         {"", false, 2, true},
                                         {"", false, 4},
                                         {"", false, 4, true}}};
  const Framing& framing = framings[choices.ConsumeIntegralInRange<size_t>(0, framings.size() - 1)];
  const size_t limitBytes = choices.PickValueInArray({1, 7, 300, 40'000, 1 << 20});
  const std::string stream = fuzz::streamOf(choices, 80'000);
  const auto whole = cutUp(framing, limitBytes, {stream});
  REQUIRE(whole.first == obviously(framing, limitBytes, stream));
  REQUIRE(whole == cutUp(framing, limitBytes, fuzz::piecesOf(stream)));
}
