// The header of HAProxy's PROXY protocol, versions 1 and 2, with which a proxy names its client.
#pragma once

#include <cstddef>
#include <optional>

#include "memory/bytes.h"
#include "sys/address.h"

namespace pentaloop::proxy {

// Version 2 could announce 64 KiB of extensions. Proxies send a few hundred bytes.
inline constexpr size_t kMaxHeaderBytes = size_t{16} * 1024;

struct Header {
  enum class Status : uint8_t { kIncomplete, kInvalid, kComplete };

  Status status = Status::kIncomplete;
  size_t sizeBytes = 0;
  // Empty if the proxy speaks for itself, as in a health check, or if its client has no IP address.
  std::optional<sys::Peer> client;
};

// Reads the header at the front of `input`. More input never changes a result other than kIncomplete, and
// kMaxHeaderBytes of input never give that.
Header parseHeader(Bytes input);

}  // namespace pentaloop::proxy
