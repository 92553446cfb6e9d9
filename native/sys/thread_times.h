#pragma once

#include <optional>

#include "sys/clock.h"

namespace pentaloop::sys {

struct ThreadTimes {
  Micros ran = 0;
  Micros waited = 0;  // for a CPU. A wait is added when it ends.
};

// Names the calling thread for threadTimes.
int threadId();

// Of a thread of this process. Only Linux tells.
std::optional<ThreadTimes> threadTimes(int id);

// Of the calling thread, up to this moment.
struct OwnTimes : ThreadTimes {
  std::optional<int64_t> sleeps;  // how often it has given up its CPU by itself. Only Linux tells this, and `waited`.
};
OwnTimes ownTimes();

// Whether that thread has a CPU or waits for one. Where the system does not tell, false.
bool isRunnable(int id);

}  // namespace pentaloop::sys
