#include "sys/socket_options.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "sys/error.h"
#include "sys/platform.h"

namespace pentaloop::sys {
namespace {

constexpr int kMissing = -1;

#ifdef PENTALOOP_LINUX_CALLS
constexpr int kDeferAccept = TCP_DEFER_ACCEPT;
#else
constexpr int kDeferAccept = kMissing;
#endif

#if defined(PENTALOOP_LINUX_CALLS) || defined(__FreeBSD__)
constexpr int kCongestion = TCP_CONGESTION;
#else
constexpr int kCongestion = kMissing;
#endif

#ifdef __APPLE__
constexpr int kKeepIdle = TCP_KEEPALIVE;
constexpr int kLinger = SO_LINGER_SEC;  // its SO_LINGER counts clock ticks
#else
constexpr int kKeepIdle = TCP_KEEPIDLE;
constexpr int kLinger = SO_LINGER;
#endif

int seconds(int ms) { return ms / 1000 + (ms % 1000 != 0); }

void setBytes(int fd, const char* name, int level, int option, const void* value, size_t size) {
  if (option == kMissing) throw SystemError(ENOTSUP, name);
  check(setsockopt(fd, level, option, value, size), name);
}

void set(int fd, const char* name, int level, int option, int value) {
  setBytes(fd, name, level, option, &value, sizeof value);
}

}  // namespace

void applyOptions(int fd, const SocketOptions& options, bool listening) {
  if (options.noDelay) set(fd, "socket.noDelay", IPPROTO_TCP, TCP_NODELAY, *options.noDelay);
  if (options.lingerMs) {
    const linger value{1, seconds(*options.lingerMs)};
    setBytes(fd, "socket.lingerMs", SOL_SOCKET, kLinger, &value, sizeof value);
  }
  if (options.deferAcceptMs) {
    set(fd, "socket.deferAcceptMs", IPPROTO_TCP, kDeferAccept, seconds(*options.deferAcceptMs));
  }
  if (const auto& name = options.congestion) {
    setBytes(fd, "socket.congestion", IPPROTO_TCP, kCongestion, name->c_str(), name->size() + 1);
  }
  if (const auto idleMs = options.keepAliveMs) {
    set(fd, "socket.keepAliveMs", SOL_SOCKET, SO_KEEPALIVE, *idleMs > 0);
    if (*idleMs > 0 && (kInheritsKeepAlive || !listening))
      set(fd, "socket.keepAliveMs", IPPROTO_TCP, kKeepIdle, seconds(*idleMs));
  }
  if (options.keepAliveIntervalMs) {
    set(fd, "socket.keepAliveIntervalMs", IPPROTO_TCP, TCP_KEEPINTVL, seconds(*options.keepAliveIntervalMs));
  }
  if (options.keepAliveProbes) set(fd, "socket.keepAliveProbes", IPPROTO_TCP, TCP_KEEPCNT, *options.keepAliveProbes);
  if (options.receiveBufferBytes) {
    set(fd, "socket.receiveBufferBytes", SOL_SOCKET, SO_RCVBUF, *options.receiveBufferBytes);
  }
  if (options.sendBufferBytes) set(fd, "socket.sendBufferBytes", SOL_SOCKET, SO_SNDBUF, *options.sendBufferBytes);
}

void setKeepAliveTime(int fd, int idleMs) {
  const int value = seconds(idleMs);
  // It fails if the peer has reset the socket already, which the first read reports.
  if (value > 0) setsockopt(fd, IPPROTO_TCP, kKeepIdle, &value, sizeof value);
}

void resetOnClose(int fd, bool on) {
  const linger value{on ? 1 : 0, 0};
  // macOS refuses this on a socket that the peer has reset already, where it is not needed.
  setsockopt(fd, SOL_SOCKET, SO_LINGER, &value, sizeof value);
}

int takeSocketError(int fd) {
  int error = 0;
  socklen_t size = sizeof error;
  return getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size) < 0 ? errno : error;
}

}  // namespace pentaloop::sys
