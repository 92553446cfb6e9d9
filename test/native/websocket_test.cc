#include "codec/websocket.h"

#include <utility>

#include "check.h"

using namespace pentaloop;
using namespace pentaloop::websocket;
using namespace std::string_literals;

namespace {

std::string frame(Opcode opcode, const std::string& payload, bool last = true) {
  const std::string mask = "\x37\xfa\x21\x3d";
  std::string bytes(FrameHead(opcode, payload.size(), last).bytes());
  bytes[1] |= '\x80';
  bytes += mask;
  for (size_t i = 0; i < payload.size(); i++) bytes += static_cast<char>(payload[i] ^ mask[i % 4]);
  return bytes;
}

// What a reader makes of bytes that arrive `step` at a time.
std::string transcript(Bytes bytes, size_t step, uint32_t limitBytes) {
  using Found = FrameReader::Found;
  FrameReader reader;
  std::string said;
  std::string message;
  std::string kept;
  while (!bytes.empty()) {
    kept += takeFront(bytes, step);
    std::string out(kept.size(), 0);
    Bytes input = kept;
    for (;;) {
      const FrameReader::Item item = reader.next(limitBytes, input, out.data());
      if (item.found == Found::kNothing) break;
      const std::string data(item.data);
      if (item.found == Found::kFailed) return said + "failed " + std::to_string(item.code);
      if (item.found == Found::kClose) return said.append("close ").append(std::to_string(item.code)).append(data);
      if (item.found == Found::kPing) said.append("ping ").append(data).append(";");
      if (item.found == Found::kPiece || item.found == Found::kLastPiece) message += data;
      if (item.found != Found::kLastPiece) continue;
      said += (item.ascii ? "ascii " : item.text ? "text " : "binary ") + std::exchange(message, {}) + ";";
    }
    kept = std::string(input);
  }
  return said;
}

bool reads(const std::string& bytes, const std::string& expected, uint32_t limitBytes = 1 << 20) {
  for (const size_t step : {1, 3, 4099, 1 << 20}) {
    if (bytes.size() / step < 1000 && transcript(bytes, step, limitBytes) != expected) return false;
  }
  return true;
}

}  // namespace

TEST(websocketFramesMatchTheExamplesOfTheRfc) {
  CHECK(reads("\x81\x85\x37\xfa\x21\x3d\x7f\x9f\x4d\x51\x58", "ascii Hello;"));
  CHECK(FrameHead(Opcode::kText, 3, false).bytes() == "\x01\x03");
  CHECK(FrameHead(Opcode::kBinary, 256).bytes() == "\x82\x7e\x01\x00"s);
  CHECK(FrameHead(Opcode::kBinary, 65536).bytes() == "\x82\x7f\0\0\0\0\0\x01\0\0"s);
}

TEST(websocketMessagesSurviveAnyCut) {
  for (const size_t size : {0, 125, 126, 65535, 65536, 200001}) {
    std::string payload(size, 0);
    for (size_t i = 0; i < size; i++) payload[i] = static_cast<char>(i * 7);
    CHECK(reads(frame(Opcode::kBinary, payload), "binary " + payload + ";"));
  }
  CHECK(reads(frame(Opcode::kText, "\xe2\x82", false) + frame(Opcode::kPing, "p") +
                  frame(Opcode::kContinuation, "", false) + frame(Opcode::kContinuation, "\xac") +
                  frame(Opcode::kText, "a") + frame(Opcode::kClose, "\x03\xe8 bye"),
              "ping p;text \xe2\x82\xac;ascii a;close 1000 bye"));
  CHECK(reads(frame(Opcode::kClose, ""), "close 1005"));
}

TEST(websocketFaultsHaveTheirCodes) {
  const std::string begun = frame(Opcode::kText, "abc", false);
  for (const std::string& bytes : {"\x81\x01"s, "\xc1\x80"s, "\x83\x80"s, "\x8b\x80"s, "\x09\x80"s, "\x89\xfe"s,
                                   begun + begun, "\x82\xff\x80\0\0\0\0\0\0\0mask"s, frame(Opcode::kContinuation, ""),
                                   frame(Opcode::kClose, "\x03"), frame(Opcode::kClose, "\x03\xed")}) {
    CHECK(reads(bytes, "failed 1002"));
  }
  for (const char* text :
       {"\xc0\xaf", "\xe0\x9f\xbf", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe2\x82", "12345678\x80"}) {
    CHECK(reads(frame(Opcode::kText, text), "failed 1007"));
    CHECK(reads(frame(Opcode::kClose, "\x03\xe8"s + text), "failed 1007"));
  }
  CHECK(reads(begun + frame(Opcode::kContinuation, "de"), "ascii abcde;", 5));
  CHECK(reads(begun + frame(Opcode::kContinuation, "def"), "failed 1009", 5));
}
