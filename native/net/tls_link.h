#pragma once

#include <optional>

#include "codec/tls/session.h"
#include "memory/list.h"
#include "memory/pool.h"
#include "sys/clock.h"

namespace pentaloop {

struct Connection;

// What a connection has only if it runs over TLS. Its own `input` and `output` then hold plaintext.
struct TlsLink {
  explicit TlsLink(Connection& connection, Micros now) : connection(connection), startedAt(now) {}

  Connection& connection;
  const Micros startedAt;
  std::optional<tls::Session> session;  // from the client's first bytes on
  std::string certificate;              // the client's, if verified, as a worker gets it: DER in hex
  Chain early;                          // records that came with the end of the handshake
  Chain unsent;                         // records that the socket has not taken

  Links<TlsLink> inWaiting;  // for a step of the handshake
  bool granted = false;      // that step
};

}  // namespace pentaloop
