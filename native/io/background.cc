#include "io/background.h"

#include <dlfcn.h>

#include <csignal>
#include <cstdlib>
#include <set>
#include <system_error>
#include <thread>

#include "sys/cpu.h"

namespace pentaloop::io {
namespace {

constexpr std::chrono::milliseconds kPatience{1200};

struct Running {
  std::mutex mutex;
  std::set<std::shared_ptr<Background>> all;
};

// Never destroyed, because a thread that outlasts exit()'s patience still uses it.
Running& running() {
  static Running& instance = *new Running;
  return instance;
}

void forget(const std::shared_ptr<Background>& work) {
  const std::lock_guard lock(running().mutex);
  running().all.erase(work);
}

// Node unloads an addon when the only worker that loaded it ends, which would pull the code from under us.
void keepLoaded() {
  Dl_info self{};
  if (dladdr(reinterpret_cast<void*>(&keepLoaded), &self) != 0) dlopen(self.dli_fname, RTLD_LAZY | RTLD_NODELETE);
}

// A write to a closed pipe then fails with EPIPE, whatever the process does with SIGPIPE.
void blockSignals() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
}

}  // namespace

void Background::start(const char* threadName) {
  static std::once_flag once;
  std::call_once(once, [] {
    keepLoaded();
    std::atexit(finishAll);
  });
  const auto self = shared_from_this();
  {
    const std::lock_guard lock(running().mutex);
    running().all.insert(self);
  }
  const auto body = [self, threadName] {
    blockSignals();
    sys::nameThread(threadName);
    self->run();
    forget(self);
    const std::lock_guard lock(self->mutex_);
    // Release pairs with done().
    self->done_.store(true, std::memory_order_release);
    self->ended_.notify_all();
    if (self->listener_) self->listener_();
  };
  try {
    std::thread(body).detach();
  } catch (const std::system_error& error) {
    forget(self);
    done_ = true;
    throw sys::SystemError(error.code().value(), "pthread_create");
  }
}

void Background::listen(std::function<void()> listener) {
  const std::lock_guard lock(mutex_);
  listener_ = std::move(listener);
}

void Background::notify() {
  const std::lock_guard lock(mutex_);
  if (listener_) listener_();
}

void Background::awaitDone(std::chrono::steady_clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  ended_.wait_until(lock, deadline, [&] { return done(); });
}

void Background::finish() {
  stop();
  awaitDone(std::chrono::steady_clock::now() + kPatience);
}

void Background::finishAll() {
  std::unique_lock lock(running().mutex);
  const auto all = running().all;
  lock.unlock();
  for (const auto& work : all) work->stop();
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  for (const auto& work : all) work->awaitDone(deadline);
}

}  // namespace pentaloop::io
