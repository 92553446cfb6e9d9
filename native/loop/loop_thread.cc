#include "loop/loop_thread.h"

#include "sys/cpu.h"

namespace pentaloop {

LoopThread::LoopThread(const LoopConfig& config, CounterTable table, Manifest manifest, int cpu)
    : loop_(config, std::move(table), std::move(manifest)) {
  sys::require(loop_.poller().add(bell_.fd(), sys::kReadable, tokenOf(Source::kBell, bell_.fd())), "poll");
  thread_ = std::thread([this, cpu] {
    sys::nameThread("pentaloop-loop");
    if (cpu >= 0) sys::pinThread(cpu);
    serve();
  });
}

LoopThread::~LoopThread() {
  run([this](DispatchLoop& loop) {
    loop.abandon();
    ended_ = true;
  });
  thread_.join();
}

void LoopThread::run(std::function<void(DispatchLoop&)> command) {
  std::packaged_task<void(DispatchLoop&)> task(std::move(command));
  std::future<void> done = task.get_future();
  {
    const std::lock_guard lock(mutex_);
    commands_.push_back(std::move(task));
    hasCommands_ = true;
  }
  bell_.ring();
  done.get();
}

void LoopThread::serve() {
  while (!ended_) {
    loop_.work();
    const Micros deadline = loop_.nextDeadline();
    loop_.poll(deadline == 0 ? 0 : std::min(deadline, loop_.dispatcher().sleep()));
    loop_.dispatcher().wake();
    if (!hasCommands_) continue;
    const std::lock_guard lock(mutex_);
    hasCommands_ = false;
    for (auto& command : commands_) command(loop_);
    commands_.clear();
  }
}

}  // namespace pentaloop
