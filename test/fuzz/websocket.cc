// A client's frames give the same messages, control frames and close code however they are cut.
#include "codec/websocket.h"

#include "fuzz.h"

using namespace pentaloop;

namespace {

using Frame = websocket::FrameReader::Found;
using Heard = std::vector<std::tuple<Frame, std::string, uint16_t, bool, bool>>;

// By the code points, where the checker goes by ranges of bytes.
bool isUtf8(Bytes text) {
  while (!text.empty()) {
    const int ones = std::countl_one(static_cast<uint8_t>(text[0]));
    const Bytes sequence = takeFront(text, std::max(ones, 1));
    if (ones == 0) continue;
    if (ones == 1 || ones > 4 || sequence.size() != static_cast<size_t>(ones)) return false;
    uint32_t point = sequence[0] & (0x7f >> ones);
    for (const char c : sequence.substr(1)) {
      if ((c & 0xc0) != 0x80) return false;
      point = point << 6 | (c & 0x3f);
    }
    const uint32_t lowest = ones == 2 ? 0x80 : ones == 3 ? 0x800 : 0x10000;
    if (point < lowest || point > 0x10ffff || (point >= 0xd800 && point < 0xe000)) return false;
  }
  return true;
}

Heard hear(uint32_t limitBytes, bool mayDeflate, const std::vector<Bytes>& pieces) {
  websocket::FrameReader reader(mayDeflate);
  Heard heard;
  std::string message;
  fuzz::feed(pieces, [&](Bytes& input) {
    std::vector<char> out(input.size());
    for (;;) {
      const auto item = reader.next(limitBytes, input, out.data());
      if (item.found == Frame::kNothing) break;
      if (item.found != Frame::kPiece && item.found != Frame::kLastPiece) {
        REQUIRE(item.data.size() <= websocket::kMaxControlBytes);
        heard.emplace_back(item.found, item.data, item.code, false, false);
        if (item.found == Frame::kClose || item.found == Frame::kFailed) return false;
        continue;
      }
      message += item.data;
      REQUIRE(message.size() <= limitBytes);
      if (item.found == Frame::kPiece) continue;
      const bool ascii = std::all_of(message.begin(), message.end(), [](char c) { return (c & 0x80) == 0; });
      REQUIRE(mayDeflate || !item.deflated);
      REQUIRE(!item.text || item.deflated || (isUtf8(message) && item.ascii == ascii));
      heard.emplace_back(item.found, std::exchange(message, {}), 0, item.text, item.ascii);
    }
    REQUIRE(input.size() < websocket::FrameReader::kPieceBytes + 14);
    return true;
  });
  return heard;
}

}  // namespace

FUZZ(choices) {
  const uint32_t limitBytes = choices.PickValueInArray({1 << 20, 40'000, 300, 7});
  const std::string stream = fuzz::streamOf(choices, 80'000);
  const bool mayDeflate = stream.size() % 2 == 1;
  Heard whole = hear(limitBytes, mayDeflate, {stream});
  Heard cut = hear(limitBytes, mayDeflate, fuzz::piecesOf(stream));
  // A long frame that never ends is looked at in pieces, so its bad text may or may not have been seen yet.
  if (whole.size() != cut.size() && stream.size() > websocket::FrameReader::kPieceBytes) {
    Heard& longer = whole.size() > cut.size() ? whole : cut;
    REQUIRE(std::get<2>(longer.back()) == websocket::kBadText);
    longer.pop_back();
  }
  REQUIRE(whole == cut);

  websocket::Utf8Checker checker;
  REQUIRE((checker.accept(stream) && checker.complete()) == isUtf8(stream));
}
