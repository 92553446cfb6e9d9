// Readiness notification, over epoll or kqueue. The contract that holds on both:
//
// - An event is a hint. The read or write that follows decides, and may still say EAGAIN.
// - One descriptor can yield two events in one wait: kqueue reports reading and writing separately.
// - kEof and kHangup can come while data is unread. Read until 0.
// - kError and kHangup may be reported whatever the interest. kqueue reports them only with some interest.
// - With kEdge, a condition is reported when it arises and not again, so the caller remembers it.
// - Remove a descriptor before closing it if a duplicate may exist: epoll watches the open file.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "sys/fd.h"
#include "sys/platform.h"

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

  // These return 0 or -errno. The last two say -ENOENT for a descriptor that has not been added.
  int add(int fd, uint32_t interest, uint64_t token);
  int modify(int fd, uint32_t interest, uint64_t token);
  int remove(int fd);

  // Returns the number of events, at most kMaxEvents, or -errno. A signal counts as no events.
  // A negative timeout waits for ever.
  int wait(std::span<Event> events, int timeoutMs);
  // The same for a timeout finer than a millisecond. Over epoll it takes a second system call.
  int waitNanos(std::span<Event> events, int64_t timeoutNanos);

  // Readable while events are pending, so that one poller can be watched by another: see kPollerNesting.
  int fd() const { return fd_.get(); }

  // Where fd() never fires: blocks until wait() has something to report, or less long. One other thread
  // may be in this call while the owner goes on using the poller, but the owner's wait() must not block.
  void awaitEvents();

 private:
  Fd fd_;
#ifdef PENTALOOP_KQUEUE
  struct Watched {
    uint64_t token = 0;
    uint32_t interest = 0;
    bool added = false;
  };
  struct Held {
    int fd;
    Event event;
  };

  int replace(int fd, uint32_t before, uint32_t interest, uint64_t token);
  bool isAdded(int fd) const { return static_cast<size_t>(fd) < watched_.size() && watched_[fd].added; }
  bool takeHeld(Event& event);

  std::vector<Watched> watched_;  // by descriptor
  Held held_{};                   // kqueue cannot peek, so awaitEvents() keeps what it took for wait()
  std::atomic<bool> holding_ = false;
#endif
};

}  // namespace pentaloop::sys
