#include "sys/platform.h"

#ifdef PENTALOOP_KQUEUE

#include <sys/types.h>
// FreeBSD wants sys/types.h first.
#include <poll.h>
#include <sys/event.h>
#include <time.h>

#include <algorithm>

#include "sys/poller.h"

namespace pentaloop::sys {
namespace {

static_assert(sizeof(void*) == sizeof(uint64_t), "a token travels in udata");

bool hasEnded(const struct kevent& event) {
#ifdef __linux__
  // libkqueue says EV_EOF when another thread has just read the bytes that it was about to report,
  // and leaves it out while bytes are unread if the descriptor has both filters.
  pollfd socket{static_cast<int>(event.ident), POLLRDHUP, 0};
  return poll(&socket, 1, 0) > 0;
#else
  return event.flags & EV_EOF;
#endif
}

Event toEvent(const struct kevent& event) {
  const bool reading = event.filter == EVFILT_READ;
  uint32_t ready = reading ? kReadable : kWritable;
  if (event.flags & EV_ERROR) ready |= kError;
  if (hasEnded(event)) {
    // On the write filter EV_EOF also follows our own shutdown(), so there it does not mean kHangup.
    if (reading) ready |= kEof;
    // With EV_EOF, fflags holds the socket's error, if it has one.
    if (event.fflags != 0) ready |= kError;
  }
  return {reinterpret_cast<uint64_t>(event.udata), ready};
}

}  // namespace

Poller::Poller() : fd_(check(kqueue(), "kqueue")) {
  check(fcntl(fd_.get(), F_SETFD, FD_CLOEXEC), "fcntl");
#ifdef NOTE_FORK_CLEANUP
  // In a child, libkqueue would close the numbers of queues that were closed just before, whatever they are now.
  struct kevent setting {};
  EV_SET(&setting, 0, EVFILT_LIBKQUEUE, EV_ADD, NOTE_FORK_CLEANUP, 0, nullptr);
  check(kevent(fd_.get(), &setting, 1, nullptr, 0, nullptr), "kevent");
#endif
}

// EV_ADD on an existing filter keeps its old EV_CLEAR, so filters are deleted and made anew, in one call.
int Poller::replace(int fd, uint32_t before, uint32_t interest, uint64_t token) {
  struct kevent changes[4];
  int count = 0;
  void* const data = reinterpret_cast<void*>(token);  // NOLINT(performance-no-int-to-ptr)
  const auto change = [&](uint32_t filters, int flags) {
    for (const uint32_t filter : {kReadable, kWritable}) {
      if (!(filters & filter)) continue;
      EV_SET(&changes[count], fd, filter == kReadable ? EVFILT_READ : EVFILT_WRITE, flags, 0, 0, data);
      count++;
    }
  };
  change(before, EV_DELETE);
  change(interest, EV_ADD | ((interest & kEdge) ? EV_CLEAR : 0));
  // With no room for events, the first change that fails ends the call and sets errno.
  if ((count > 0 ? kevent(fd_.get(), changes, count, nullptr, 0, nullptr) : fcntl(fd, F_GETFD)) < 0) return -errno;
  if (static_cast<size_t>(fd) >= watched_.size()) watched_.resize(fd + 1);
  watched_[fd] = {token, interest, true};
  return 0;
}

int Poller::add(int fd, uint32_t interest, uint64_t token) {
#ifdef __linux__
  // A kernel's kqueue forgets a descriptor when it is closed. libkqueue cannot see that happen.
  remove(fd);
#endif
  return fd < 0 ? -EBADF : replace(fd, 0, interest, token);
}

int Poller::modify(int fd, uint32_t interest, uint64_t token) {
  return isAdded(fd) ? replace(fd, watched_[fd].interest, interest, token) : -ENOENT;
}

int Poller::remove(int fd) {
  if (!isAdded(fd)) return -ENOENT;
  const int result = replace(fd, watched_[fd].interest, 0, 0);
  watched_[fd] = {};
  return result;
}

int Poller::wait(std::span<Event> events, int timeoutMs) { return waitNanos(events, int64_t{timeoutMs} * 1'000'000); }

int Poller::waitNanos(std::span<Event> events, int64_t timeoutNanos) {
  if (events.empty()) return -EINVAL;
  const int held = takeHeld(events[0]);
  const int capacity = std::min<size_t>(events.size(), kMaxEvents) - held;
  if (capacity == 0) return held;
  if (held) timeoutNanos = 0;
  struct kevent raw[kMaxEvents];
  const timespec timeout{timeoutNanos / 1'000'000'000, timeoutNanos % 1'000'000'000};
  const int count = kevent(fd_.get(), nullptr, 0, raw, capacity, timeoutNanos < 0 ? nullptr : &timeout);
  if (count < 0) return held || errno == EINTR ? held : -errno;
  for (int i = 0; i < count; i++) events[held + i] = toEvent(raw[i]);
  return held + count;
}

void Poller::awaitEvents() {
  // Acquire: the owner has finished reading `held_` before we write over it.
  if (holding_.load(std::memory_order_acquire)) return;
  struct kevent raw {};
  if (kevent(fd_.get(), nullptr, 0, &raw, 1, nullptr) != 1) return;
  held_ = {static_cast<int>(raw.ident), toEvent(raw)};
  // Release: publishes `held_`.
  holding_.store(true, std::memory_order_release);
}

bool Poller::takeHeld(Event& event) {
  // Acquire and release: the other halves of those in awaitEvents().
  if (!holding_.load(std::memory_order_acquire)) return false;
  const Held held = held_;
  holding_.store(false, std::memory_order_release);
  if (!isAdded(held.fd)) return false;
  // The registration may have changed since. And a level that still holds is reported again anyway.
  const Watched& now = watched_[held.fd];
  if (now.token != held.event.token || !(now.interest & held.event.ready & (kReadable | kWritable))) return false;
  event = held.event;
#ifdef __linux__
  // With room for one event, libkqueue drops a write edge that comes together with a read.
  event.ready |= now.interest & kWritable;
#endif
  return (now.interest & kEdge) || (event.ready & kError);
}

}  // namespace pentaloop::sys

#endif
