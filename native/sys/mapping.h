#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "sys/fd.h"

namespace pentaloop::sys {

// Owns zeroed, page-aligned memory. A page costs nothing until it is touched.
class Mapping {
 public:
  explicit Mapping(size_t sizeBytes);
  // Maps all of a descriptor from createSharedMemory(). The mapping outlives the descriptor.
  static Mapping ofShared(int fd);

  Mapping(Mapping&& other) noexcept : data_(std::exchange(other.data_, nullptr)), size_(other.size_) {}
  Mapping& operator=(Mapping&&) = delete;
  ~Mapping();

  uint8_t* data() const { return data_; }
  size_t size() const { return size_; }

  // Gives the whole pages of a range back to the system, and their contents with them. Not for shared memory.
  void discard(size_t offset, size_t sizeBytes) const;

 private:
  Mapping(size_t sizeBytes, int flags, int fd);

  uint8_t* data_;
  size_t size_;
};

// Has malloc give its free pages back. Only glibc's keeps them for good.
void trimHeap();

// Nameless memory that a child process can inherit and map. Its size may be rounded up to a page.
Fd createSharedMemory(size_t sizeBytes);

}  // namespace pentaloop::sys
