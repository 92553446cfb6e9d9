// Threads for a loop's work that may wait for a disk or take long. They start as they are needed.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "sys/doorbell.h"

namespace pentaloop::io {

// Create it with std::make_shared. Its threads keep it until stop(), as one may be stuck on a dead disk.
class Helpers : public std::enable_shared_from_this<Helpers> {
 public:
  using Step = std::function<void()>;

  Helpers(const char* threadName, size_t mostThreads) : threadName_(threadName), mostThreads_(mostThreads) {}

  // `work` runs on a helper, and `then` in a later collect(). Any thread may call it.
  void run(Step work, Step then = {});
  // It rings when there is something to collect.
  const sys::Doorbell& bell() const { return bell_; }
  void collect();
  // Drops what has not begun, and whatever comes later.
  void stop();

 private:
  class Thread;
  struct Task {
    Step work;
    Step then;
  };

  void serve();

  const char* const threadName_;
  const size_t mostThreads_;
  const sys::Doorbell bell_;
  std::atomic<bool> hasDone_ = false;  // spares the loop the mutex
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> waiting_;
  std::vector<Step> done_;
  size_t threads_ = 0;
  size_t idle_ = 0;
  bool stopped_ = false;
};

}  // namespace pentaloop::io
