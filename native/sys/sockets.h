// Making sockets. All of them are non-blocking and close-on-exec, and never raise SIGPIPE in sys/transfer.h.
#pragma once

#include <poll.h>

#include <span>
#include <utility>

#include "sys/address.h"
#include "sys/fd.h"
#include "sys/socket_options.h"

namespace pentaloop::sys {

Fd openSocket(int family, int type = SOCK_STREAM);

// With `balanced`, several sockets can bind one port and the kernel spreads connections over them.
// That also lets a second server bind it unnoticed, so reserve the port first.
Fd listenOn(const Address& address, const SocketOptions& options, int backlog, bool balanced);

// Throws if the port is taken. While the result is open, balanced listeners can bind it. It takes no connections.
Fd reservePort(const Address& address);

std::pair<Fd, Fd> socketPair();

// Returns a descriptor or -errno.
int acceptFrom(int listener, Address& remote);

// 0, -EINPROGRESS (wait for writability, then call takeSocketError) or another -errno.
int startConnect(int fd, const Address& address);

// False after the timeout, which -1 leaves out. `events` are those of poll().
bool awaitSocket(int socket, int16_t events, int timeoutMs);

inline constexpr size_t kMostPassed = 32;

// A few bytes over a socketPair(), all or none, with duplicates of up to kMostPassed descriptors. 0 or -errno.
int sendWithDescriptors(int socket, std::span<char> message, std::span<const int> passed);

// The size, 0 at the end of the stream, or -errno. Those of `passed` stay empty for which the process had no room.
int receiveWithDescriptors(int socket, std::span<char> message, std::span<Fd> passed);

// The same for one, or for none if it is negative.
inline int sendWithDescriptor(int socket, std::span<char> message, int passed) {
  return sendWithDescriptors(socket, message, {&passed, passed < 0 ? 0U : 1U});
}

inline int receiveWithDescriptor(int socket, std::span<char> message, Fd& passed) {
  return receiveWithDescriptors(socket, message, {&passed, 1});
}

}  // namespace pentaloop::sys
