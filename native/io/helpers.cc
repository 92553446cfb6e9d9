#include "io/helpers.h"

#include <utility>

#include "io/background.h"

namespace pentaloop::io {

class Helpers::Thread final : public Background {
 public:
  explicit Thread(std::shared_ptr<Helpers> helpers) : helpers_(std::move(helpers)) {}
  void stop() override { helpers_->stop(); }

 private:
  void run() override { helpers_->serve(); }

  const std::shared_ptr<Helpers> helpers_;
};

void Helpers::run(Step work, Step then) {
  const std::lock_guard lock(mutex_);
  if (stopped_) return;
  waiting_.push_back({std::move(work), std::move(then)});
  changed_.notify_one();
  if (waiting_.size() <= idle_ || threads_ == mostThreads_) return;
  try {
    std::make_shared<Thread>(shared_from_this())->start(threadName_);
    threads_++;
  } catch (const sys::SystemError&) {
    // The task waits for a thread that there is, or for the next try.
    return;
  }
}

void Helpers::serve() {
  std::unique_lock lock(mutex_);
  for (;;) {
    idle_++;
    changed_.wait(lock, [this] { return stopped_ || !waiting_.empty(); });
    idle_--;
    if (stopped_) return;
    Task task = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    // What a step holds may call run() when it goes, so none goes under the lock.
    std::exchange(task.work, {})();
    lock.lock();
    if (task.then && !stopped_) {
      done_.push_back(std::exchange(task.then, {}));
      if (!hasDone_.exchange(true)) bell_.ring();
    }
    lock.unlock();
    task.then = nullptr;
    lock.lock();
  }
}

void Helpers::collect() {
  if (!hasDone_) return;
  std::unique_lock lock(mutex_);
  hasDone_ = false;
  const std::vector<Step> done = std::exchange(done_, {});
  lock.unlock();
  for (const Step& then : done) then();
}

void Helpers::stop() {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  const std::deque<Task> waiting = std::exchange(waiting_, {});
  const std::vector<Step> done = std::exchange(done_, {});
  lock.unlock();
  changed_.notify_all();
}

}  // namespace pentaloop::io
