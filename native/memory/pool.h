// A loop's memory budget. Whatever has to wait, in either direction, waits in a chain of the pool's buffers.
#pragma once

#include <sys/uio.h>

#include <span>

#include "memory/buffer_ring.h"
#include "memory/bytes.h"

namespace pentaloop {

// A queue of bytes. An empty one holds no buffer. Its owner must clear it.
struct Chain {
  uint32_t first = BufferRing::kNone;
  uint32_t last = BufferRing::kNone;
  uint32_t size = 0;

  bool empty() const { return size == 0; }
};

class Pool {
 public:
  static constexpr uint32_t kBufferBytes = 4096;

  explicit Pool(size_t sizeBytes);

  // All of it, or false and nothing.
  [[nodiscard]] bool append(Chain& chain, Bytes bytes);
  // Moves all of `from` to the end of `to`.
  void splice(Chain& to, Chain& from);
  // Moves `count` bytes, which the chain must hold, out of its front. A null `into` drops them.
  void take(Chain& chain, char* into, size_t count);
  void clear(Chain& chain) {
    if (!chain.empty()) take(chain, nullptr, chain.size);
  }
  // Points `parts` at the chain's first buffers, and returns how many it filled.
  size_t gather(const Chain& chain, std::span<iovec> parts) const;

  size_t usedBytes() const { return size_t{buffers_.used()} * kBufferBytes; }
  size_t freeBytes() const { return size_t{buffers_.available()} * kBufferBytes; }

 private:
  struct Link {
    uint32_t next;
    uint16_t begin;
    uint16_t end;
  };

  Link& link(uint32_t index) const { return reinterpret_cast<Link*>(links_.data())[index]; }
  size_t room(const Chain& chain) const { return chain.empty() ? 0 : kBufferBytes - link(chain.last).end; }

  BufferRing buffers_;
  sys::Mapping links_;
};

}  // namespace pentaloop
