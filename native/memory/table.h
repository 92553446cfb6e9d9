#pragma once

#include <cstdint>
#include <new>

#include "memory/buffer_ring.h"

// ASan cannot see into a slab, so it is told which entries have gone. These do nothing in other builds.
#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size)
#define ASAN_UNPOISON_MEMORY_REGION(address, size)
#endif

namespace pentaloop {

// Names an entry of a Table. The generation is odd while the entry lives, and changes when it goes, so a
// name that has outlived its entry finds nothing.
struct Id {
  uint32_t slot = 0;
  uint32_t generation = 0;
};

// A fixed number of T, each with an `id` member.
template <typename T>
class Table {
 public:
  explicit Table(uint32_t capacity) : slots_(capacity, sizeof(T)), generations_(size_t{capacity} * sizeof(uint32_t)) {}
  ~Table() {
    forEach([](T& entry) { entry.~T(); });
    ASAN_UNPOISON_MEMORY_REGION(at(0), touched_ * sizeof(T));
  }

  // Null when full.
  T* create() {
    const uint32_t slot = slots_.acquire();
    if (slot == BufferRing::kNone) return nullptr;
    if (slot == touched_) touched_++;
    ASAN_UNPOISON_MEMORY_REGION(at(slot), sizeof(T));
    T* entry = new (slots_.at(slot)) T;
    entry->id = {slot, ++generation(slot)};
    return entry;
  }

  void destroy(T& entry) {
    const uint32_t slot = entry.id.slot;
    entry.~T();
    ASAN_POISON_MEMORY_REGION(&entry, sizeof(T));
    generation(slot)++;
    slots_.release(slot);
  }

  T* find(Id id) const {
    return id.slot < touched_ && generation(id.slot) == id.generation && (id.generation & 1) ? at(id.slot) : nullptr;
  }

  // `visit` may create and destroy entries.
  template <typename Visit>
  void forEach(Visit visit) const {
    for (uint32_t slot = 0; slot < touched_; slot++) {
      if (generation(slot) & 1) visit(*at(slot));
    }
  }

  uint32_t size() const { return slots_.used(); }

 private:
  T* at(uint32_t slot) const { return reinterpret_cast<T*>(slots_.at(slot)); }
  uint32_t& generation(uint32_t slot) const { return reinterpret_cast<uint32_t*>(generations_.data())[slot]; }

  BufferRing slots_;
  sys::Mapping generations_;
  uint32_t touched_ = 0;
};

}  // namespace pentaloop
