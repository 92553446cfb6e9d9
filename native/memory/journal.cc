#include "memory/journal.h"

#include <chrono>
#include <thread>

#include "sys/process.h"

namespace pentaloop {
namespace {

// An owner that is running is done within the spins. One that was preempted needs this CPU back.
constexpr int kSpins = 1000;
constexpr int kYields = 16;
constexpr std::chrono::microseconds kNap{50};

}  // namespace

void Journal::lockSlowly(pid_t self) {
  for (int64_t attempt = 0;; attempt++) {
    // Relaxed: only a hint, which spares the cache line a write. The exchange acquires, as in lock().
    pid_t owner = owner_.load(std::memory_order_relaxed);
    if (owner == 0 && owner_.compare_exchange_weak(owner, self, std::memory_order_acquire)) return;
    if (attempt < kSpins) continue;
    if (attempt < kSpins + kYields) {
      std::this_thread::yield();
    } else {
      if (takeOver(self)) return;
      std::this_thread::sleep_for(kNap);
    }
  }
}

bool Journal::takeOver(pid_t self) {
  // Relaxed: the exchange below decides. It acquires, though it is the owner's exit that flushed its stores.
  pid_t owner = owner_.load(std::memory_order_relaxed);
  if (owner == 0 || owner == self || !sys::hasEnded(owner)) return false;
  if (!owner_.compare_exchange_strong(owner, self, std::memory_order_acquire)) return false;
  // The log stays whole until the end, so a process killed in here leaves the same work to the next.
  for (uint32_t i = count_; i-- > 0;) {
    std::memcpy(reinterpret_cast<char*>(this) + undos_[i].offset, &undos_[i].before, undos_[i].size);
  }
  commit();
  return true;
}

void Journal::recover(pid_t self) {
  if (takeOver(self)) unlock();
}

}  // namespace pentaloop
