// Shows other threads that this one's event loop still turns. Its beat cannot, since that also stands still in sleep.
#pragma once

#include <uv.h>

#include "core/counters.h"

namespace pentaloop::binding {

// On the clock of process.hrtime(), by which lib/monitoring/readiness.ts reads it.
inline void markAlive(Counters& counters) { counters.aliveAtMs.set(static_cast<double>(uv_hrtime()) / 1e6); }

// `onPulse` is to call markAlive(). The timer keeps no thread from ending.
inline void startPulse(uv_loop_t* loop, uv_timer_t& timer, uv_timer_cb onPulse) {
  constexpr uint64_t kPeriodMs = 1000;
  uv_timer_init(loop, &timer);
  uv_unref(reinterpret_cast<uv_handle_t*>(&timer));
  uv_timer_start(&timer, onPulse, kPeriodMs, kPeriodMs);
}

}  // namespace pentaloop::binding
