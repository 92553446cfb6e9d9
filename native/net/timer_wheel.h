#pragma once

#include <algorithm>
#include <array>

#include "net/connection.h"

namespace pentaloop {

// Says when to look at a connection again. It may say so early: the caller works out the true deadline then,
// and sets it anew. So a request never touches the wheel.
class TimerWheel {
 public:
  static constexpr Micros kTick = 32 * kMillisecond;

  explicit TimerWheel(Micros now) : tick_(now / kTick) {}

  // Keeps an earlier time that is already set.
  void setBy(Connection& connection, Micros deadline, Micros now) {
    if (count_ == 0) tick_ = now / kTick;
    const int64_t due = std::clamp<int64_t>(deadline / kTick + 1, tick_ + 1, tick_ + kBuckets - 1);
    if (connection.timerBucket != 0 && ((connection.timerBucket - 1 - tick_) & (kBuckets - 1)) <= due - tick_) return;
    cancel(connection);
    connection.timerBucket = due % kBuckets + 1;
    buckets_[due % kBuckets].pushBack(connection);
    next_ = count_++ == 0 ? due : std::min(next_, due);
  }

  void cancel(Connection& connection) {
    if (connection.timerBucket == 0) return;
    buckets_[connection.timerBucket - 1].remove(connection);
    connection.timerBucket = 0;
    count_--;
  }

  Micros nextDeadline() const { return count_ == 0 ? kNever : next_ * kTick; }

  template <typename Visit>
  void expire(Micros now, Visit visit) {
    if (now < nextDeadline()) return;
    while (tick_ < now / kTick && count_ > 0) {
      const int64_t tick = ++tick_;
      auto& bucket = buckets_[tick % kBuckets];
      // A visit that finds the wheel empty moves it on to the present.
      while (tick_ == tick && !bucket.empty()) {
        Connection& connection = *bucket.first();
        cancel(connection);
        visit(connection);
      }
    }
    next_ = tick_ + 1;
    while (count_ > 0 && buckets_[next_ % kBuckets].empty()) next_++;
  }

 private:
  static constexpr int64_t kBuckets = 1024;

  std::array<List<Connection, &Connection::inTimers>, kBuckets> buckets_;
  int64_t tick_;  // the last that has been expired
  int64_t next_ = 0;
  size_t count_ = 0;
};

}  // namespace pentaloop
