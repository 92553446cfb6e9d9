// A strict parser for the head of an HTTP/1.x request (RFC 9112). Where the RFC lets a server either repair or
// refuse, it refuses: a proxy in front may have repaired differently.
#pragma once

#include <cstdint>

#include "memory/bytes.h"

namespace pentaloop::http {

struct Head {
  Bytes method;
  Bytes target;
  uint32_t size = 0;  // with the empty line
  uint64_t contentLength = 0;
  bool chunked = false;
  bool legacy = false;  // HTTP/1.0
  bool keepAlive = false;
  bool expectsContinue = false;
  bool asksWebSocket = false;
};

inline constexpr int kParsed = 0;
inline constexpr int kIncomplete = 1;

// Returns kParsed, kIncomplete, or the status that refuses the request. A head may take `limitBytes`.
int parseHead(Bytes input, size_t limitBytes, Head& head);

}  // namespace pentaloop::http
