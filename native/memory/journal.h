// A lock and an undo log in shared memory, so that a process may be killed at any instruction.
//
// The lock holds its owner's process id. Whoever finds that process gone takes the lock over and undoes
// what it had not committed. Robust mutexes would do the first half, but macOS has none. Threads need no
// such care: terminating a worker stops its JavaScript, never a native call.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "sys/error.h"

namespace pentaloop {

// All zeros is an unlocked, empty journal. It guards memory that lies within 4 GiB after it.
class Journal {
 public:
  void lock(pid_t self) {
    pid_t nobody = 0;
    // Acquire pairs with unlock().
    if (!owner_.compare_exchange_strong(nobody, self, std::memory_order_acquire)) lockSlowly(self);
  }
  void unlock() {
    commit();
    // Release publishes the guarded memory to the next owner.
    owner_.store(0, std::memory_order_release);
  }

  // Frees the lock if its owner has ended, and never waits.
  void recover(pid_t self);

  template <typename Field>
  void set(Field& field, std::type_identity_t<Field> value) {
    static_assert(sizeof field == 4 || sizeof field == 8);
    PENTALOOP_ASSERT(count_ < kCapacity);
    Undo& undo = undos_[count_];
    undo.offset = reinterpret_cast<char*>(&field) - reinterpret_cast<char*>(this);
    undo.size = sizeof field;
    std::memcpy(&undo.before, &field, sizeof field);
    inOrder();
    count_++;
    inOrder();
    field = value;
  }

  // Makes every set() so far permanent.
  void commit() {
    inOrder();
    count_ = 0;
    inOrder();
  }

 private:
  static constexpr uint32_t kCapacity = 31;

  struct Undo {
    uint32_t offset;
    uint32_t size;
    uint64_t before;
  };

  // A kill is an interrupt: it falls between two instructions, and all stores before it reach memory. So
  // only the compiler has to be kept from reordering.
  static void inOrder() { std::atomic_signal_fence(std::memory_order_seq_cst); }

  void lockSlowly(pid_t self);
  bool takeOver(pid_t self);

  std::atomic<pid_t> owner_;
  uint32_t count_;
  Undo undos_[kCapacity];
};

}  // namespace pentaloop
