#pragma once

#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

#include "loop/dispatch_loop.h"

namespace pentaloop {

// Runs a loop on a thread that never runs JavaScript.
class LoopThread {
 public:
  // A negative `cpu` leaves the thread unpinned.
  LoopThread(const LoopConfig& config, CounterTable table, Manifest manifest, int cpu);
  // Abandons what is unfinished.
  ~LoopThread();

  // Runs `command` on the loop's thread and waits for it, which takes no longer than a turn. Passes on what it throws.
  void run(std::function<void(DispatchLoop&)> command);

 private:
  void serve();

  DispatchLoop loop_;
  sys::Doorbell bell_;
  std::atomic<bool> hasCommands_ = false;  // spares the loop the mutex
  std::mutex mutex_;
  std::vector<std::packaged_task<void(DispatchLoop&)>> commands_;
  bool ended_ = false;  // the loop's thread alone uses it
  std::thread thread_;
};

}  // namespace pentaloop
