// malloc for a library that takes and frees a few small blocks for each request. libc keeps only seven of a size at
// hand, and a turn has hundreds of requests. For one thread at a time.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace pentaloop {

class Recycler {
 public:
  Recycler() = default;
  Recycler(const Recycler&) = delete;
  ~Recycler() {
    for (Block* block : spare_) {
      while (block) std::free(std::exchange(block, block->next));
    }
  }

  // These are like libc's.

  void* allocate(size_t size) {
    if (size > PTRDIFF_MAX) return nullptr;
    const size_t steps = (size + kStepBytes - 1) / kStepBytes;
    Block* block = steps < spare_.size() ? spare_[steps] : nullptr;
    if (block) {
      spare_[steps] = block->next;
      spareBytes_ -= block->footprint();
      return block + 1;
    }
    block = static_cast<Block*>(std::malloc(Block{steps}.footprint()));
    if (!block) return nullptr;
    block->steps = steps;
    return block + 1;
  }

  void* allocateZeroed(size_t count, size_t size) {
    void* bytes = __builtin_mul_overflow(count, size, &size) ? nullptr : allocate(size);
    return bytes ? std::memset(bytes, 0, size) : nullptr;
  }

  void* reallocate(void* bytes, size_t size) {
    void* moved = allocate(size);
    if (!moved || !bytes) return moved;
    std::memcpy(moved, bytes, std::min(size, blockOf(bytes).steps * kStepBytes));
    release(bytes);
    return moved;
  }

  void release(void* bytes) {
    if (!bytes) return;
    Block& block = blockOf(bytes);
    if (block.steps >= spare_.size() || spareBytes_ >= kMostSpareBytes) return std::free(&block);
    block.next = std::exchange(spare_[block.steps], &block);
    spareBytes_ += block.footprint();
  }

 private:
  static constexpr size_t kStepBytes = 32;
  static constexpr size_t kMostSpareBytes = 512 * 1024;

  // Before the caller's bytes, which it leaves aligned as malloc's are.
  struct Block {
    size_t steps;
    Block* next = nullptr;

    size_t footprint() const { return sizeof(Block) + steps * kStepBytes; }
  };

  static Block& blockOf(void* bytes) { return static_cast<Block*>(bytes)[-1]; }

  std::array<Block*, 17> spare_{};  // by their steps
  size_t spareBytes_ = 0;
};

}  // namespace pentaloop
