// Stands between the engine and some system calls. The linker puts it there (--wrap), and only in builds with a
// sanitizer, so the addon that ships has none of it. A test's own read() and write() are left alone.
//
// In a sanitized addon, PENTALOOP_FAULT_SEED turns on the faults that no client may notice.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "sys/clock.h"

namespace seam {

enum Fault : uint8_t { kShort, kInterrupted, kAgain, kNoBuffers, kNoDescriptors, kReset, kFaultCount };

struct Plan {
  uint32_t seed = 0;
  uint32_t oneIn = 0;       // calls on a socket fails or is cut short; 0 for none
  uint32_t resetOneIn = 0;  // of those faults is a reset; 0 for none
};

// For this thread, and those that start after this.
void setPlan(Plan plan);
std::array<std::atomic<uint32_t>, kFaultCount>& injected();

// This thread's monotonic clock stands at `now`. 0 gives it the real one back.
void setClock(pentaloop::Micros now);

}  // namespace seam
