#pragma once

#include <vector>

#include "core/context.h"
#include "sys/sockets.h"

namespace pentaloop {

// Says on standard error that the process lacks descriptors: once in a while, for the whole server.
void reportExhaustion(Counters& server, int error, Micros now);

// Listening sockets on a poller. They are duplicates, so the supervisor's stay open for a replacement.
class Listeners {
 public:
  Listeners(const std::vector<int>& fds, sys::Poller& poller, Counters& server);

  // Accepts some connections, and gives each to `take(Fd, const Address&)`, which returns whether it wants more.
  template <typename Take>
  void accept(int fd, Micros now, Take take) {
    for (int count = 0; count < kAcceptsPerTurn && watched_; count++) {
      sys::Address remote;
      const int result = sys::acceptFrom(fd, remote);
      if (result < 0 && !canGoOn(result, now)) return;
      if (result >= 0 && !sys::kInheritsKeepAlive)
        sys::setKeepAliveTime(result, static_cast<int>(server_.keepAliveMs.get()));
      if (result >= 0 && !take(sys::Fd(result), remote)) return;
    }
  }

  // Call it in every turn. While `wanted` is false, connections wait in the kernel's backlog.
  void update(Micros now, bool wanted = true) {
    if (now >= resumeAt_) resumeAt_ = kNever;
    if (watched_ != (wanted && resumeAt_ == kNever)) watch(!watched_);
  }
  Micros nextDeadline() const { return resumeAt_; }
  bool has(int fd) const {
    return std::any_of(fds_.begin(), fds_.end(), [fd](const sys::Fd& own) { return own.get() == fd; });
  }
  void close();

 private:
  static constexpr int kAcceptsPerTurn = 32;

  bool canGoOn(int result, Micros now);
  void watch(bool on);

  std::vector<sys::Fd> fds_;
  sys::Poller& poller_;
  Counters& server_;
  Micros resumeAt_ = kNever;
  bool watched_ = false;
};

}  // namespace pentaloop
