#include "seam.h"

#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <random>
#include <unordered_map>
#include <vector>

// The names are the linker's.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
int __real_accept4(int, sockaddr*, socklen_t*, int);
int __real_clock_gettime(clockid_t, timespec*);
int __real_epoll_ctl(int, int, int, epoll_event*);
int __real_epoll_wait(int, epoll_event*, int, int);
ssize_t __real_recv(int, void*, size_t, int);
ssize_t __real_recvmsg(int, msghdr*, int);
ssize_t __real_send(int, const void*, size_t, int);
ssize_t __real_sendfile(int, int, off_t*, size_t);
ssize_t __real_sendmsg(int, const msghdr*, int);
}

namespace seam {
namespace {

Plan planOfEnvironment() noexcept {
  const char* seed = std::getenv("PENTALOOP_FAULT_SEED");
  return seed ? Plan{static_cast<uint32_t>(std::strtoul(seed, nullptr, 10)), 8, 0} : Plan{};
}

Plan plan = planOfEnvironment();
thread_local pentaloop::Micros frozenAt = 0;

// Nothing is shared between threads, since a lock here would hide races from TSan.
struct Injector {
  struct Watch {
    int poller;
    epoll_event event;
  };

  std::mt19937 random{plan.seed};
  std::unordered_map<int, Watch> watches;

  bool oneIn(uint32_t count) { return count != 0 && random() % count == 0; }

  // A socket that is really short of bytes or room reports an edge when that ends. This one never was, and
  // modifying a watch makes epoll look at it again.
  void rearm(int fd) {
    const auto found = watches.find(fd);
    if (found != watches.end()) __real_epoll_ctl(found->second.poller, EPOLL_CTL_MOD, fd, &found->second.event);
  }
};

Injector& injector() {
  thread_local Injector one;
  return one;
}

bool isTcp(int fd) {
  int family = AF_UNIX;
  socklen_t size = sizeof family;
  getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &size);
  return family != AF_UNIX;
}

int fail(Fault fault, int error) {
  // Relaxed: it must not order the threads for TSan.
  injected()[fault].fetch_add(1, std::memory_order_relaxed);
  errno = error;
  return -1;
}

// `call` moves at most the number of bytes that it is given.
template <typename Call>
ssize_t transfer(int fd, size_t size, Call call) {
  if (plan.oneIn == 0) return call(size);
  Injector& self = injector();
  if (!self.oneIn(plan.oneIn)) return call(size);
  // The acceptor's notes are too small to be cut.
  if (!isTcp(fd)) return self.oneIn(2) ? fail(kInterrupted, EINTR) : fail(kNoBuffers, ENOBUFS);
  if (self.oneIn(plan.resetOneIn)) return fail(kReset, ECONNRESET);
  if (self.oneIn(4)) return fail(kInterrupted, EINTR);
  if (self.oneIn(8)) return fail(kNoBuffers, ENOBUFS);
  self.rearm(fd);
  if (self.oneIn(3)) return fail(kAgain, EAGAIN);
  injected()[kShort].fetch_add(1, std::memory_order_relaxed);
  return call(std::min<size_t>(size, 1 + self.random() % (self.oneIn(2) ? 32 : 8192)));
}

}  // namespace

void setPlan(Plan next) {
  plan = next;
  injector().random.seed(plan.seed);
}

void setClock(pentaloop::Micros now) { frozenAt = now; }

std::array<std::atomic<uint32_t>, kFaultCount>& injected() {
  static std::array<std::atomic<uint32_t>, kFaultCount> counts;
  return counts;
}

extern "C" {

ssize_t __wrap_recv(int fd, void* into, size_t size, int flags) {
  return transfer(fd, size, [&](size_t most) { return __real_recv(fd, into, most, flags); });
}

ssize_t __wrap_recvmsg(int fd, msghdr* message, int flags) {
  return transfer(fd, SIZE_MAX, [&](size_t) { return __real_recvmsg(fd, message, flags); });
}

ssize_t __wrap_send(int fd, const void* bytes, size_t size, int flags) {
  return transfer(fd, size, [&](size_t most) { return __real_send(fd, bytes, most, flags); });
}

ssize_t __wrap_sendfile(int fd, int file, off_t* offset, size_t size) {
  return transfer(fd, size, [&](size_t most) { return __real_sendfile(fd, file, offset, most); });
}

ssize_t __wrap_sendmsg(int fd, const msghdr* message, int flags) {
  return transfer(fd, SIZE_MAX, [&](size_t most) {
    std::vector<iovec> parts(message->msg_iov, message->msg_iov + message->msg_iovlen);
    for (iovec& part : parts) {
      part.iov_len = std::min(part.iov_len, most);
      most -= part.iov_len;
    }
    msghdr shorter = *message;
    shorter.msg_iov = parts.data();
    return __real_sendmsg(fd, &shorter, flags);
  });
}

int __wrap_accept4(int listener, sockaddr* address, socklen_t* size, int flags) {
  Injector& self = injector();
  if (!self.oneIn(plan.oneIn)) return __real_accept4(listener, address, size, flags);
  // The engine reports a lack of descriptors, so that is among the faults that get noticed.
  if (plan.resetOneIn != 0 && self.oneIn(3)) return fail(kNoDescriptors, EMFILE);
  return self.oneIn(2) ? fail(kInterrupted, EINTR) : fail(kAgain, EAGAIN);
}

int __wrap_epoll_ctl(int poller, int operation, int fd, epoll_event* event) {
  if (plan.oneIn != 0 && operation != EPOLL_CTL_DEL) injector().watches[fd] = {poller, *event};
  return __real_epoll_ctl(poller, operation, fd, event);
}

int __wrap_epoll_wait(int poller, epoll_event* events, int most, int timeoutMs) {
  if (timeoutMs != 0 && injector().oneIn(plan.oneIn * 4)) return fail(kInterrupted, EINTR);
  return __real_epoll_wait(poller, events, most, timeoutMs);
}

int __wrap_clock_gettime(clockid_t clock, timespec* time) {
  if (frozenAt == 0 || clock != CLOCK_MONOTONIC) return __real_clock_gettime(clock, time);
  *time = {frozenAt / pentaloop::kSecond, frozenAt % pentaloop::kSecond * 1000};
  return 0;
}
}

}  // namespace seam
// NOLINTEND(bugprone-reserved-identifier)
