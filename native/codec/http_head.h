// A strict parser for the head of an HTTP/1.x request (RFC 9112). Where the RFC lets a server either repair or
// refuse, it refuses: a proxy in front may have repaired differently.
#pragma once

#include <cstdint>

#include "memory/bytes.h"

namespace pentaloop::http {

// One header's line. The first follows the request line, and each the one before it.
struct FieldSpan {
  uint16_t nameBytes;
  uint16_t lineBytes;  // without CR and LF
};

struct Head {
  Bytes method{};
  Bytes target{};
  FieldSpan* fields = nullptr;  // filled in if given. It needs room for one in every four bytes of the limit.
  uint32_t fieldCount = 0;
  uint32_t size = 0;  // with the empty line
  uint64_t contentLength = 0;
  bool chunked = false;
  bool legacy = false;  // HTTP/1.0
  bool http2 = false;   // for a head that was made of its frames
  bool keepAlive = false;
  bool expectsContinue = false;
  bool mayExpectAny = false;  // for the caller to set, if the app judges other expectations
  bool asksUpgrade = false;
  bool asksWebSocket = false;
};

inline constexpr int kParsed = 0;
inline constexpr int kIncomplete = 1;

// Returns kParsed, kIncomplete, or the status that refuses the request. A head may take `limitBytes`.
int parseHead(Bytes input, size_t limitBytes, Head& head);

}  // namespace pentaloop::http
