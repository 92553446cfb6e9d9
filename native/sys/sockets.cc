#include "sys/sockets.h"

#include <netinet/in.h>
#include <sys/uio.h>

#include <algorithm>
#include <cstring>

#include "sys/platform.h"
#include "sys/transfer.h"

#if defined(PENTALOOP_LINUX_CALLS) || defined(__FreeBSD__)
#define PENTALOOP_ATOMIC_FLAGS 1
#endif

namespace pentaloop::sys {
namespace {

#ifdef PENTALOOP_ATOMIC_FLAGS
constexpr int kSocketFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;
constexpr int kReceiveFlags = MSG_CMSG_CLOEXEC;
int finishSocket(int) { return 0; }
#else
constexpr int kSocketFlags = 0;
constexpr int kReceiveFlags = 0;
int finishSocket(int fd) {
#ifdef SO_NOSIGPIPE
  // Fails if the peer has reset the socket already; the first read then reports that.
  const int on = 1;
  setsockopt(fd, SOL_SOCKET, SO_NOSIGPIPE, &on, sizeof on);
#endif
  return prepareDescriptor(fd);
}
#endif

#ifdef SO_REUSEPORT_LB
constexpr int kBalance = SO_REUSEPORT_LB;
#else
constexpr int kBalance = SO_REUSEPORT;
#endif

void setFlag(const Fd& fd, int level, int option, int value) {
  check(setsockopt(fd.get(), level, option, &value, sizeof value), "setsockopt");
}

Fd bindSocket(const Address& address, bool reused, bool balanced) {
  Fd fd = openSocket(address.family());
  if (reused) setFlag(fd, SOL_SOCKET, SO_REUSEADDR, 1);
  if (address.family() == AF_INET6) setFlag(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  if (balanced) setFlag(fd, SOL_SOCKET, kBalance, 1);
  check(bind(fd.get(), address.raw(), address.length), "listen");
  return fd;
}

// A message, with room for that many descriptors beside it.
struct Envelope {
  Envelope(std::span<char> message, size_t descriptors) : part{message.data(), message.size()} {
    header.msg_iov = &part;
    header.msg_iovlen = 1;
    header.msg_control = control;
    header.msg_controllen = CMSG_SPACE(descriptors * sizeof(int));
  }
  iovec part;
  msghdr header{};
  alignas(cmsghdr) char control[CMSG_SPACE(kMostPassed * sizeof(int))]{};
};

}  // namespace

Fd openSocket(int family, int type) {
  Fd fd(check(socket(family, type | kSocketFlags, 0), "socket"));
  require(finishSocket(fd.get()), "fcntl");
  return fd;
}

Fd reservePort(const Address& address) {
  // A port that the system picks has no old connections, and without SO_REUSEADDR nobody else can bind it.
  Fd fd = bindSocket(address, address.port() != 0, false);
  setFlag(fd, SOL_SOCKET, kBalance, 1);
  return fd;
}

Fd listenOn(const Address& address, const SocketOptions& options, int backlog, bool balanced) {
  Fd fd = bindSocket(address, address.family() != AF_UNIX, balanced);
  applyOptions(fd.get(), options, true);
  check(listen(fd.get(), backlog), "listen");
  return fd;
}

std::pair<Fd, Fd> socketPair() {
  int ends[2];
  check(socketpair(AF_UNIX, SOCK_STREAM | kSocketFlags, 0, ends), "socketpair");
  std::pair<Fd, Fd> pair{Fd(ends[0]), Fd(ends[1])};
  for (const int end : ends) require(finishSocket(end), "fcntl");
  return pair;
}

int acceptFrom(int listener, Address& remote) {
  remote.length = sizeof remote.storage;
  if (kFailedAcceptDrops && !Fd(fcntl(listener, F_DUPFD_CLOEXEC, 0))) return -errno;
#ifdef PENTALOOP_ATOMIC_FLAGS
  return retrying([&] { return accept4(listener, remote.raw(), &remote.length, kSocketFlags); });
#else
  const int accepted = retrying([&] { return accept(listener, remote.raw(), &remote.length); });
  if (accepted < 0) return accepted;
  Fd fd(accepted);
  return finishSocket(accepted) < 0 ? -ECONNABORTED : fd.release();
#endif
}

int startConnect(int fd, const Address& address) {
  if (connect(fd, address.raw(), address.length) == 0) return 0;
  // An interrupted connect goes on in the background.
  return errno == EINTR ? -EINPROGRESS : -errno;
}

bool awaitSocket(int socket, int16_t events, int timeoutMs) {
  pollfd wanted{socket, events, 0};
  return poll(&wanted, 1, timeoutMs) != 0;
}

int sendWithDescriptors(int socket, std::span<char> message, std::span<const int> passed) {
  if (passed.empty()) return std::min<int>(0, sendBytes(socket, message.data(), message.size()));
  Envelope envelope(message, passed.size());
  cmsghdr* control = CMSG_FIRSTHDR(&envelope.header);
  control->cmsg_level = SOL_SOCKET;
  control->cmsg_type = SCM_RIGHTS;
  control->cmsg_len = CMSG_LEN(passed.size_bytes());
  std::memcpy(CMSG_DATA(control), passed.data(), passed.size_bytes());
  return std::min<int>(0, retrying([&] { return sendmsg(socket, &envelope.header, kSendFlags); }));
}

int receiveWithDescriptors(int socket, std::span<char> message, std::span<Fd> passed) {
  Envelope envelope(message, passed.size());
  const int result = retrying([&] { return recvmsg(socket, &envelope.header, kReceiveFlags); });
  const cmsghdr* control = result > 0 ? CMSG_FIRSTHDR(&envelope.header) : nullptr;
  if (!control || control->cmsg_type != SCM_RIGHTS) return result;
  for (size_t i = 0; i < passed.size() && control->cmsg_len >= CMSG_LEN((i + 1) * sizeof(int)); i++) {
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(control) + i * sizeof fd, sizeof fd);
    passed[i].reset(fd);
    if (kReceiveFlags == 0) fcntl(fd, F_SETFD, FD_CLOEXEC);
  }
  return result;
}

}  // namespace pentaloop::sys
