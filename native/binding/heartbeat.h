// Shows other threads that this one's event loop still turns. It keeps no thread from ending.
#pragma once

#include "binding/uv_handles.h"
#include "core/counters.h"
#include "sys/thread_times.h"

namespace pentaloop::binding {

class Heartbeat final : public UvHandles {
 public:
  Heartbeat(Napi::Env env, CounterTable table, uint32_t block)
      : UvHandles(env, "pentaloop"), table_(std::move(table)), counters_(table_[block]) {}

  void start() {
    constexpr uint64_t kPulseMs = 1000;
    counters_.threadId.set(sys::threadId());
    uv_prepare_init(uvLoop(), &beat_);
    uv_timer_init(uvLoop(), &pulse_);
    own(beat_);
    own(pulse_);
    unref();
    uv_prepare_start(&beat_, [](uv_prepare_t* handle) { ownerOf<Heartbeat>(handle).counters_.beat.add(); });
    uv_timer_start(
        &pulse_, [](uv_timer_t* timer) { ownerOf<Heartbeat>(timer).markAlive(); }, kPulseMs, kPulseMs);
    markAlive();
  }

 private:
  // On the clock of process.hrtime(), by which lib/monitoring/readiness.ts reads it.
  void markAlive() { counters_.aliveAtMs.set(static_cast<double>(uv_hrtime()) / 1e6); }

  const CounterTable table_;
  Counters& counters_;
  uv_prepare_t beat_{};
  uv_timer_t pulse_{};  // since the beat also stands still in sleep
};

}  // namespace pentaloop::binding
