#pragma once

#include <algorithm>
#include <cstdint>

#include "sys/mapping.h"

namespace pentaloop {

// A fixed slab of equal buffers and the indices of the free ones. The buffer released last is acquired
// first: it is still in cache, and the slab's pages are touched only as far as the peak demand.
class BufferRing {
 public:
  static constexpr uint32_t kNone = UINT32_MAX;

  BufferRing(uint32_t count, uint32_t sizeBytes)
      : slab_(size_t{count} * sizeBytes), free_(size_t{count} * sizeof(uint32_t)), count_(count), size_(sizeBytes) {}

  // kNone when all are taken.
  uint32_t acquire() {
    if (released_ == 0) return fresh_ < count_ ? fresh_++ : kNone;
    untouched_ = std::min(untouched_, --released_);
    return indices()[released_];
  }
  void release(uint32_t index) { indices()[released_++] = index; }

  uint8_t* at(uint32_t index) const { return slab_.data() + size_t{index} * size_; }
  uint32_t count() const { return count_; }
  uint32_t sizeBytes() const { return size_; }
  uint32_t used() const { return fresh_ - released_; }
  uint32_t available() const { return count_ - used(); }

  // Free buffers whose pages may still be resident.
  uint32_t spare() const { return released_ - std::min(discarded_, untouched_); }

  // Picks for discard() the buffers that nobody has acquired since the last call.
  void pickUnused() {
    discarded_ = std::min(discarded_, untouched_);
    picked_ = std::exchange(untouched_, released_);
    std::sort(indices() + discarded_, indices() + picked_);
  }

  // Gives the pages of at most `count` of them back to the system. Returns whether there are more.
  bool discard(uint32_t count) {
    picked_ = std::min(picked_, untouched_);
    const uint32_t end = std::min(picked_, discarded_ + count);
    while (discarded_ < end) {
      const uint32_t first = indices()[discarded_++];
      uint32_t run = 1;
      for (; discarded_ < end && indices()[discarded_] == first + run; run++) discarded_++;
      slab_.discard(size_t{first} * size_, size_t{run} * size_);
    }
    return discarded_ < picked_;
  }

 private:
  uint32_t* indices() const { return reinterpret_cast<uint32_t*>(free_.data()); }

  sys::Mapping slab_;
  sys::Mapping free_;
  uint32_t count_;
  uint32_t size_;
  uint32_t fresh_ = 0;
  uint32_t released_ = 0;
  // Each counts from the bottom of the free indices.
  uint32_t untouched_ = 0;
  uint32_t picked_ = 0;
  uint32_t discarded_ = 0;
};

}  // namespace pentaloop
