// Frames that are mostly valid, so that a play gets further than the first of them.
#pragma once

#include <fuzzer/FuzzedDataProvider.h>

#include <string>

namespace fuzz {

class Http2Frames {
 public:
  static std::string preface() {
    return "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(kSettings, 0, 0) + frame(kSettings, 1, 0);
  }

  // RFC 7541's static table has GET at 2, POST at 3, / at 4 and http at 6.
  std::string get() { return open(kEndStream, "\x82\x84"); }

  std::string next(FuzzedDataProvider& choices) {
    const auto pick = [&](std::initializer_list<const uint32_t> values) { return choices.PickValueInArray(values); };
    const uint32_t recent = latest_ - std::min(latest_ - 1, pick({0, 0, 2, 4}));
    switch (choices.ConsumeIntegralInRange(0, 13)) {
      case 0 ... 1:
        return get();
      case 2:
        return open(pick({0, kEndStream}), "\x82\x04\x06/fixed");
      case 3 ... 4:
        return open(0, "\x83\x84");
      case 5 ... 7:
        return frame(kData, pick({0, kEndStream}), recent, std::string(pick({0, 8, 16'000}), 'x'));
      case 8:
        return frame(kHeaders, kEndHeaders | kEndStream, recent, std::string("\0\1a\1b", 5));
      case 9:
        return frame(kReset, 0, recent, word(8));
      case 10:
        return frame(kWindowUpdate, 0, pick({0, recent}), word(pick({1, 1 << 20})));
      case 11:
        return frame(kSettings, 0, 0, std::string("\0\4", 2) + word(pick({0, 10, 1 << 20})));
      case 12:
        return frame(kPing, pick({0, 1}), 0, std::string(8, '\0'));
      default:
        const uint8_t type = choices.ConsumeIntegralInRange(0, 10);
        const uint8_t flags = choices.ConsumeIntegral<uint8_t>();
        const uint32_t stream = pick({0, recent});
        return frame(type, flags, stream, choices.ConsumeRandomLengthString(16));
    }
  }

 private:
  enum Type : uint8_t { kData, kHeaders, kReset = 3, kSettings, kPing = 6, kWindowUpdate = 8 };
  static constexpr uint32_t kEndStream = 1;
  static constexpr uint32_t kEndHeaders = 4;

  static std::string word(uint32_t value) {
    return {static_cast<char>(value >> 24), static_cast<char>(value >> 16), static_cast<char>(value >> 8),
            static_cast<char>(value)};
  }
  static std::string frame(uint8_t type, uint8_t flags, uint32_t stream, const std::string& payload = {}) {
    return word(payload.size() << 8 | type) + static_cast<char>(flags) + word(stream) + payload;
  }
  std::string open(uint32_t flags, const std::string& methodAndPath) {
    return frame(kHeaders, kEndHeaders | flags, latest_ += 2,
                 methodAndPath +
                     "\x86\x01\x01"
                     "a");
  }

  uint32_t latest_ = 1;
};

}  // namespace fuzz
