#pragma once

#include <time.h>

#include <cstdint>
#include <limits>

namespace pentaloop {

// A monotonic instant or a duration, in microseconds. Instants compare across processes.
using Micros = int64_t;
inline constexpr Micros kMillisecond = 1000;
inline constexpr Micros kSecond = 1000 * kMillisecond;
inline constexpr Micros kNever = std::numeric_limits<Micros>::max();

namespace sys {

inline int64_t nowNanos() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
}

inline Micros now() { return nowNanos() / 1000; }

// The poller timeout that reaches `deadline`: whole milliseconds, rounded up, or -1 for none.
inline int timeoutMs(Micros deadline, Micros now) {
  if (deadline == kNever) return -1;
  if (deadline <= now) return 0;
  const Micros ms = (deadline - now + kMillisecond - 1) / kMillisecond;
  return ms > 3'600'000 ? 3'600'000 : static_cast<int>(ms);
}

}  // namespace sys
}  // namespace pentaloop
