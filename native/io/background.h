// Work that may block, on a thread of its own: a child process to feed and reap, or a log to deliver.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>

#include "sys/doorbell.h"

namespace pentaloop::io {

// The thread is never joined, since it can be stuck in a resolver or on a dead disk. It keeps the object
// alive instead. exit() stops all that still run, and waits a little over a second for them at most.
// Create it with std::make_shared.
class Background : public std::enable_shared_from_this<Background> {
 public:
  Background(const Background&) = delete;
  virtual ~Background() = default;

  void start(const char* threadName);

  // `listener` is called on the background thread when there is news, and last when done() turns true.
  // Once this returns, the listener before it is no longer called.
  void listen(std::function<void()> listener);

  // Acquire pairs with the end of the thread, so that its results can be read.
  bool done() const { return done_.load(std::memory_order_acquire); }

  // Asks the work to end soon. Any thread may call it, more than once.
  virtual void stop() = 0;

  // Stops, and waits as exit() does.
  void finish();
  static void finishAll();

 protected:
  Background() = default;

  // Must not throw.
  virtual void run() = 0;
  void notify();

  // For waking run() from a poll.
  const sys::Doorbell doorbell;

 private:
  void awaitDone(std::chrono::steady_clock::time_point deadline);

  std::mutex mutex_;
  std::condition_variable ended_;
  std::function<void()> listener_;
  std::atomic<bool> done_ = false;
};

}  // namespace pentaloop::io
