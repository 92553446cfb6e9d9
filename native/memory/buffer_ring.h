#pragma once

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
    if (released_ > 0) return indices()[--released_];
    return fresh_ < count_ ? fresh_++ : kNone;
  }
  void release(uint32_t index) { indices()[released_++] = index; }

  uint8_t* at(uint32_t index) const { return slab_.data() + size_t{index} * size_; }
  uint32_t count() const { return count_; }
  uint32_t sizeBytes() const { return size_; }
  uint32_t used() const { return fresh_ - released_; }
  uint32_t available() const { return count_ - used(); }

 private:
  uint32_t* indices() const { return reinterpret_cast<uint32_t*>(free_.data()); }

  sys::Mapping slab_;
  sys::Mapping free_;
  uint32_t count_;
  uint32_t size_;
  uint32_t fresh_ = 0;
  uint32_t released_ = 0;
};

}  // namespace pentaloop
