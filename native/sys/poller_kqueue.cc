#include "sys/platform.h"

#ifdef PENTALOOP_KQUEUE

#include <sys/types.h>
// FreeBSD wants sys/types.h first.
#include <sys/event.h>
#include <time.h>

#include <algorithm>

#include "sys/poller.h"

namespace pentaloop::sys {
namespace {

static_assert(sizeof(void*) == sizeof(uint64_t), "a token travels in udata");

int change(int poller, int fd, int filter, int flags, uint64_t token) {
  struct kevent event {};
  EV_SET(&event, fd, filter, flags, 0, 0, reinterpret_cast<void*>(token));  // NOLINT(performance-no-int-to-ptr)
  return kevent(poller, &event, 1, nullptr, 0, nullptr) < 0 ? -errno : 0;
}

uint32_t readiness(const struct kevent& event) {
  const bool reading = event.filter == EVFILT_READ;
  uint32_t ready = reading ? kReadable : kWritable;
  if (event.flags & EV_ERROR) ready |= kError;
  if (event.flags & EV_EOF) {
    if (reading) ready |= kEof;
    // With EV_EOF, fflags holds the socket's error, if it has one.
    if (event.fflags != 0) ready |= kError;
  }
  return ready;
}

}  // namespace

Poller::Poller() : fd_(check(kqueue(), "kqueue")) { check(fcntl(fd_.get(), F_SETFD, FD_CLOEXEC), "fcntl"); }

int Poller::add(int fd, uint32_t interest, uint64_t token) {
  const int flags = EV_ADD | ((interest & kEdge) ? EV_CLEAR : 0);
  int result = 0;
  if (interest & kReadable) result = change(fd_.get(), fd, EVFILT_READ, flags, token);
  if (result == 0 && (interest & kWritable)) result = change(fd_.get(), fd, EVFILT_WRITE, flags, token);
  return result;
}

int Poller::modify(int fd, uint32_t interest, uint64_t token) {
  // EV_ADD on an existing filter keeps its old EV_CLEAR, so the filters are made anew.
  const int result = remove(fd);
  return result < 0 ? result : add(fd, interest, token);
}

int Poller::remove(int fd) {
  for (const int filter : {EVFILT_READ, EVFILT_WRITE}) {
    const int result = change(fd_.get(), fd, filter, EV_DELETE, 0);
    if (result < 0 && result != -ENOENT) return result;
  }
  return 0;
}

int Poller::wait(std::span<Event> events, int timeoutMs) {
  struct kevent raw[kMaxEvents];
  const timespec timeout{timeoutMs / 1000, (timeoutMs % 1000) * 1'000'000L};
  const int capacity = std::min<size_t>(events.size(), kMaxEvents);
  const int count = kevent(fd_.get(), nullptr, 0, raw, capacity, timeoutMs < 0 ? nullptr : &timeout);
  if (count < 0) return errno == EINTR ? 0 : -errno;
  for (int i = 0; i < count; i++) events[i] = {reinterpret_cast<uint64_t>(raw[i].udata), readiness(raw[i])};
  return count;
}

}  // namespace pentaloop::sys

#endif
