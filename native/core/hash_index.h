#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "memory/bytes.h"

namespace pentaloop {

// Small numbers by hash, lock-free. It must never be more than half full.
template <uint32_t kSlots>
class HashIndex {
 public:
  static constexpr uint64_t kNumberMask = 0xfff;

  // 0 for none. Acquire: what a number stands for was written before it was added.
  uint32_t find(TextHash hash) const {
    for (uint32_t at = startOf(hash);; at++) {
      const uint64_t slot = slots_[at % kSlots].load(std::memory_order_acquire);
      if (slot == 0 || matches(slot, hash)) return slot & kNumberMask;
    }
  }

  // Returns `number`, or the one that somebody else was first to add.
  uint32_t add(TextHash hash, uint32_t number) {
    for (uint32_t at = startOf(hash);; at++) {
      uint64_t slot = 0;
      if (slots_[at % kSlots].compare_exchange_strong(slot, (hash.value & ~kNumberMask) | number)) return number;
      if (matches(slot, hash)) return slot & kNumberMask;
    }
  }

 private:
  static uint32_t startOf(TextHash hash) { return (hash.value * 0x9e3779b97f4a7c15) >> 32; }
  static bool matches(uint64_t slot, TextHash hash) { return ((slot ^ hash.value) & ~kNumberMask) == 0; }

  std::array<std::atomic<uint64_t>, kSlots> slots_;
};

// From 1, and below `limit`. 0 once they have run out.
inline uint32_t takeNumber(std::atomic<uint32_t>& count, uint32_t limit) {
  uint32_t last = count;
  while (last + 1 < limit && !count.compare_exchange_weak(last, last + 1)) {
  }
  return last + 1 < limit ? last + 1 : 0;
}

}  // namespace pentaloop
