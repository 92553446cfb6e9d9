// Where the key stands that tells one client from another, in a request and in the reply that issues it.
#pragma once

#include <cstdint>
#include <string>

#include "memory/bytes.h"

namespace pentaloop::http {

struct StickyKey {
  enum class Kind : uint8_t { kNone, kHeader, kCookie, kQuery, kIp };

  // Empty if the request has none. `address` is its client's.
  Bytes inRequest(Bytes target, Bytes head, Bytes address) const;
  // The key that a reply issues, or nothing so far. `opening` is as much as has come of the reply.
  Bytes inReply(Bytes opening) const;
  // A body may name other clients' keys, so only one that answers a request without a key is worth reading.
  bool isInBodies() const { return kind == Kind::kQuery; }
  // Whether a reply may issue one. A cookie or a header may be replaced at any time, as at a login.
  bool mayBeIssued(bool requestHasOne) const {
    return kind == Kind::kHeader || kind == Kind::kCookie || (isInBodies() && !requestHasOne);
  }

  // How far into a reply a key is looked for.
  static constexpr size_t kOpeningBytes = size_t{16} * 1024;

  Kind kind = Kind::kNone;
  std::string name;        // a header's is in lower case
  bool ofProgram = false;  // under `run`, where the loops of all servers share what they learn
};

}  // namespace pentaloop::http
