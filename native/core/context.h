#pragma once

#include <algorithm>

#include "core/config.h"
#include "core/counters.h"
#include "memory/pool.h"
#include "memory/table.h"
#include "sys/poller.h"

namespace pentaloop {

enum class Mode : uint8_t {
  kServing,
  kYielding,     // others wait for this lock-step loop, so its HTTP connection is not kept alive
  kHandingOver,  // a newer loop takes over: idle HTTP connections go back to the acceptor
  kClosing,
};

// A poller token: a connection's id, or a descriptor of another kind with its number. Those have the
// generation 0, which no connection has.
enum class Source : uint8_t { kListener, kInbox, kBell, kBus };
inline uint64_t tokenOf(Id id) { return uint64_t{id.generation} << 32 | id.slot; }
inline uint64_t tokenOf(Source source, int number) { return number << 2 | static_cast<int>(source); }

// What the parts of one loop share.
struct Context {
  Context(const LoopConfig& config, CounterTable table)
      : limits(config.limits),
        timeouts(config.timeouts),
        lockStep(config.lockStep),
        inbox(config.inbox >= 0 ? sys::Fd::duplicate(config.inbox) : sys::Fd()),
        table(std::move(table)),
        counters(this->table[config.block]),
        pool(config.limits.memoryBytes) {}

  // The pool keeps this much for the step in hand, by resetting stalled connections if it must.
  static constexpr size_t kReserveBytes = 1024 * 1024;
  bool memoryIsLow() const { return pool.freeBytes() < kReserveBytes; }

  // Work that has to wait is refused well before that.
  size_t holdableBytes() const {
    return pool.freeBytes() - std::min<size_t>(pool.freeBytes(), kReserveBytes + limits.memoryBytes / 8);
  }
  // All of it, or false and nothing.
  [[nodiscard]] bool hold(Chain& chain, Bytes first, Bytes second = {}) {
    if (first.size() + second.size() > holdableBytes()) return false;
    return pool.append(chain, first) && pool.append(chain, second);
  }

  const Limits limits;
  Timeouts timeouts;
  const bool lockStep;
  sys::Fd inbox;  // a socket to the acceptor, if there is one
  CounterTable table;
  Counters& counters;
  Pool pool;
  sys::Poller poller;
  Mode mode = Mode::kServing;
  Micros now = sys::now();  // read once for each step of a turn
};

}  // namespace pentaloop
