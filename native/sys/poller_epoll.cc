#include "sys/platform.h"

#ifndef PENTALOOP_KQUEUE

#include <poll.h>
#include <sys/epoll.h>

#include <algorithm>

#include "sys/poller.h"

namespace pentaloop::sys {
namespace {

int control(int poller, int operation, int fd, uint32_t interest, uint64_t token) {
  epoll_event event{};
  if (interest & kReadable) event.events |= EPOLLIN | EPOLLRDHUP;
  if (interest & kWritable) event.events |= EPOLLOUT;
  if (interest & kEdge) event.events |= EPOLLET;
  event.data.u64 = token;
  return epoll_ctl(poller, operation, fd, &event) < 0 ? -errno : 0;
}

uint32_t readiness(uint32_t events) {
  uint32_t ready = 0;
  if (events & EPOLLIN) ready |= kReadable;
  if (events & EPOLLOUT) ready |= kWritable;
  if (events & EPOLLRDHUP) ready |= kEof;
  if (events & EPOLLHUP) ready |= kHangup;
  if (events & EPOLLERR) ready |= kError;
  return ready;
}

}  // namespace

Poller::Poller() : fd_(check(epoll_create1(EPOLL_CLOEXEC), "epoll_create1")) {}

int Poller::add(int fd, uint32_t interest, uint64_t token) {
  return control(fd_.get(), EPOLL_CTL_ADD, fd, interest, token);
}

int Poller::modify(int fd, uint32_t interest, uint64_t token) {
  return control(fd_.get(), EPOLL_CTL_MOD, fd, interest, token);
}

int Poller::remove(int fd) { return control(fd_.get(), EPOLL_CTL_DEL, fd, 0, 0); }

int Poller::wait(std::span<Event> events, int timeoutMs) {
  epoll_event raw[kMaxEvents];
  const int count = epoll_wait(fd_.get(), raw, std::min<size_t>(events.size(), kMaxEvents), timeoutMs);
  if (count < 0) return errno == EINTR ? 0 : -errno;
  for (int i = 0; i < count; i++) events[i] = {raw[i].data.u64, readiness(raw[i].events)};
  return count;
}

void Poller::awaitEvents() {
  pollfd self{fd_.get(), POLLIN, 0};
  poll(&self, 1, -1);
}

// epoll_pwait2 would do both steps, but needs Linux 5.11.
int Poller::waitNanos(std::span<Event> events, int64_t timeoutNanos) {
  pollfd self{fd_.get(), POLLIN, 0};
  const timespec timeout{timeoutNanos / 1'000'000'000, timeoutNanos % 1'000'000'000};
  if (timeoutNanos != 0 && ppoll(&self, 1, timeoutNanos < 0 ? nullptr : &timeout, nullptr) == 0) return 0;
  return wait(events, 0);
}

}  // namespace pentaloop::sys

#endif
