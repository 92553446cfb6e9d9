#pragma once

#include <atomic>
#include <future>
#include <memory>

#include "io/load/client.h"

namespace pentaloop::load {

// A load in progress, on threads of its own. Destroying it cancels the load.
class Run {
 public:
  struct Result {
    std::vector<Tally> tallies;
    double busyShare = 0;  // of the busiest thread
  };

  // Throws EINVAL for a plan that cannot be carried out.
  explicit Run(Plan plan);
  Run(const Run&) = delete;
  ~Run() { cancelled_ = true; }

  // The latencies gathered since the last call.
  Latencies takeLatencies();
  bool done() const;
  // Waits for the end, and throws what a thread threw. Call it once.
  Result finish();

 private:
  const Plan plan_;
  std::atomic<bool> cancelled_{false};
  std::vector<std::unique_ptr<Client>> clients_;
  // Last, because their destructors wait for the threads, which use the rest.
  std::vector<std::future<void>> threads_;
};

}  // namespace pentaloop::load
