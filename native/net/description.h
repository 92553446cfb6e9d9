#pragma once

#include <string>

#include "net/connection.h"

namespace pentaloop {

// What a net.Socket tells of its connection, as one line of fields with a space after each but the last. Empty fields
// are unknown. lib/bridge/run.ts reads it.
//
//   remote host, remote port, local host, local port
//   and over TLS: version, cipher, its standard name, resumed (0 or 1), ALPN protocol and server name (both in hex)
std::string describe(const Connection& connection);

}  // namespace pentaloop
