// Readiness notification, over epoll or kqueue. The contract that holds on both:
//
// - An event is a hint. The read or write that follows decides, and may still say EAGAIN.
// - One descriptor can yield two events in one wait: kqueue reports reading and writing separately.
// - kEof and kHangup can come while data is unread. Read until 0.
// - kError and kHangup may be reported whatever the interest. kqueue reports them only with some interest.
// - With kEdge, a condition is reported when it arises and not again, so the caller remembers it.
// - Remove a descriptor before closing it if a duplicate may exist: epoll watches the open file.
#pragma once

#include <cstdint>
#include <span>

#include "sys/fd.h"

namespace pentaloop::sys {

enum Readiness : uint32_t {
  kReadable = 1,
  kWritable = 2,
  kEof = 4,     // the peer has finished sending
  kHangup = 8,  // neither direction is left
  kError = 16,
  kEdge = 32,  // an interest only
};

struct Event {
  uint64_t token;
  uint32_t ready;
};

class Poller {
 public:
  static constexpr int kMaxEvents = 256;

  Poller();

  // These return 0 or -errno.
  int add(int fd, uint32_t interest, uint64_t token);
  int modify(int fd, uint32_t interest, uint64_t token);
  int remove(int fd);

  // Returns the number of events, at most kMaxEvents, or -errno. A signal counts as no events.
  // A negative timeout waits for ever.
  int wait(std::span<Event> events, int timeoutMs);

  // Readable while events are pending, so that one poller can be watched by another.
  int fd() const { return fd_.get(); }

 private:
  Fd fd_;
};

}  // namespace pentaloop::sys
