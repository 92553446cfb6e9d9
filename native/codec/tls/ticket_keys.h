// The keys that seal a server's session tickets. Whoever has them can read recorded TLS 1.2 sessions, so each lasts for
// one period. The next is its hash: every worker arrives at the same one alone, and none can go back.
#pragma once

#include <string>

#include "codec/tls/openssl.h"

namespace pentaloop::tls {

// lib/runtime/tls/tickets.ts takes the same steps, for workers that have yet to start.
struct TicketKeys {
  static constexpr size_t kSecretBytes = 64;

  // Moves on to the keys of the present period. False if it had those.
  bool renew();
  bool installIn(SSL_CTX* context) const;

  std::string secret;   // an HMAC key and an AES key
  int64_t untilMs = 0;  // as Date.now() counts
  int64_t periodMs = 0;
};

}  // namespace pentaloop::tls
