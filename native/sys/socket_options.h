#pragma once

#include <optional>
#include <string>

namespace pentaloop::sys {

// An option without a value keeps the system's default.
struct SocketOptions {
  std::optional<bool> noDelay;
  std::optional<int> lingerMs;
  std::optional<int> deferAcceptMs;
  std::optional<std::string> congestion;
  std::optional<int> keepAliveMs;  // idle time before the first probe; 0 turns probes off
  std::optional<int> keepAliveIntervalMs;
  std::optional<int> keepAliveProbes;
  std::optional<int> receiveBufferBytes;
  std::optional<int> sendBufferBytes;
};

// Throws a SystemError that carries the option's name, with ENOTSUP if the platform lacks it.
// Accepted sockets inherit these from their listener, so a server pays no call per connection.
void applyOptions(int fd, const SocketOptions& options, bool listening = false);

// For an accepted connection, unless kInheritsKeepAlive. 0 leaves it as it is.
void setKeepAliveTime(int fd, int idleMs);

// Makes close(), and the end of the process, send a reset and drop what is unsent.
void resetOnClose(int fd, bool on = true);

// Takes the socket's pending error: 0 or an errno value.
int takeSocketError(int fd);

}  // namespace pentaloop::sys
