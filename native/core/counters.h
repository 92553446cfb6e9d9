// A server's counters lie in one mapping that all its threads and processes share, in blocks: one for the
// server as a whole, then one for each loop, worker and stage. A loop on its worker's thread shares that
// worker's block. Reading them needs nobody's help, so it works while every worker is stuck.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>

#include "memory/queue/ring.h"
#include "sys/clock.h"
#include "sys/mapping.h"

namespace pentaloop {

// A double, because that is what JavaScript reads. Each has one writer, so it needs no locked instruction.
// Relaxed: nothing else is inferred from a value.
class Counter {
 public:
  double get() const { return value_.load(std::memory_order_relaxed); }
  void set(double value) { value_.store(value, std::memory_order_relaxed); }
  void add(double amount = 1) { set(get() + amount); }

  // For the rare value with several writers: true for the one whose change took effect.
  bool replace(double expected, double value) { return value_.compare_exchange_strong(expected, value); }

  // For a value that holds when something was last reported: true once a minute, for the whole server.
  bool takeTurnToReport(Micros now) {
    const double last = get();
    return (last == 0 || now - static_cast<Micros>(last) >= 60 * kSecond) && replace(last, static_cast<double>(now));
  }

 private:
  std::atomic<double> value_;
};

// Durations, by the first bound that they do not pass.
struct Histogram {
  static constexpr std::array<Micros, 16> kBounds{100,       250,       500,       1'000,     2'500,   5'000,
                                                  10'000,    25'000,    50'000,    100'000,   250'000, 500'000,
                                                  1'000'000, 2'500'000, 5'000'000, 10'000'000};

  // From the front: where the cost matters, durations are short.
  void record(Micros duration) {
    size_t bucket = 0;
    while (bucket < kBounds.size() && duration > kBounds[bucket]) bucket++;
    buckets[bucket].add();
    sum.add(static_cast<double>(duration));
  }

  Counter sum;
  std::array<Counter, kBounds.size() + 1> buckets;
};

// Totals only grow, and outlive their block in the supervisor's sums. Gauges tell the present.
// clang-format off
#define PENTALOOP_TOTALS(X)                                                                                        \
  X(accepted) X(requests) X(status2xx) X(status3xx) X(status4xx) X(status5xx) X(refusals) X(timeouts) X(revoked)   \
  X(completed) /* jobs, of a worker or a stage */                                                                  \
  X(droppedLines) /* of a loop's access log */                                                                     \
  X(cacheHits) X(cacheMisses)                                                                                      \
  X(stalls)    /* of a worker, counted by the thread that watches it */                                            \
  X(overruns)  /* a worker's jobs that passed the handler timeout */
#define PENTALOOP_GAUGES(X) \
  X(bufferBytes) X(queued) X(inFlight) X(waitMs) X(serviceMs) X(batch) X(cacheBytes)                               \
  X(loopMs)  /* that a loop has taken of its worker's thread */                                                    \
  X(aliveAtMs) /* when a worker's event loop was last seen to turn, or 0 */                                        \
  X(backlog) /* a relay's jobs that wait for a node */                                                             \
  X(offline) /* 1 while a relay has no broker */
// Others read these while the loop runs, so they keep off the lines that it writes for each request.
#define PENTALOOP_WATCHED(X)                                                                                       \
  X(connections)                                                                                                   \
  X(received)   /* sockets and probes taken from the acceptor */                                                   \
  X(passedBack) /* sockets that the acceptor has taken from the loop */                                            \
  X(idleSince)  /* when a lock-step loop's HTTP connection fell idle, or 0 */                                      \
  X(threadId)   /* a worker's, as the system knows it */                                                           \
  X(replaced)   /* the supervisor sets it to 1 when a worker is to take no new work */                             \
  X(blocks)     /* the server's: how many blocks have been in use */                                               \
  X(keepAliveMs) /* the server's: socket.keepAliveMs, for systems whose connections do not inherit it */           \
  X(waited)     /* the server's: connections that found every lock-step loop taken */                              \
  /* The server's: when each of these troubles was last reported. */                                               \
  X(exhaustedAt) X(crowdedAt) X(logFailedAt)
// clang-format on

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the padding keeps writers and readers apart
struct Counters {
#define PENTALOOP_COUNTER(name) Counter name;
  PENTALOOP_TOTALS(PENTALOOP_COUNTER)
  PENTALOOP_GAUGES(PENTALOOP_COUNTER)
  Histogram replyTimes;              // a loop's, from a request's head to its reply's
  Histogram jobTimes;                // a worker's or a stage's, from entering the queue to the end
  alignas(kCacheLine) Counter beat;  // the worker changes it whenever it gets to something new
  alignas(kCacheLine) Counter padding;
  PENTALOOP_WATCHED(PENTALOOP_COUNTER)
};

class CounterTable {
 public:
  explicit CounterTable(sys::Mapping memory) : memory_(std::make_shared<sys::Mapping>(std::move(memory))) {}

  Counters& operator[](uint32_t block) const {
    PENTALOOP_ASSERT(block < memory_->size() / sizeof(Counters));
    return reinterpret_cast<Counters*>(memory_->data())[block];
  }
  Counters& server() const { return (*this)[0]; }

  double connections() const {
    double sum = 0;
    for (uint32_t block = 1; block < server().blocks.get(); block++) sum += (*this)[block].connections.get();
    return sum;
  }

 private:
  std::shared_ptr<sys::Mapping> memory_;
};

}  // namespace pentaloop
