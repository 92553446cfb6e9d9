// A loop's memory budget. Whatever has to wait, in either direction, waits in a chain of the pool's buffers.
#pragma once

#include <sys/uio.h>

#include <cstring>
#include <memory>
#include <span>

#include "memory/buffer_ring.h"
#include "memory/bytes.h"
#include "sys/clock.h"
#include "sys/fd.h"

namespace pentaloop {

// A queue of bytes. An empty one holds no buffer. Its owner must clear it.
struct Chain {
  uint32_t first = BufferRing::kNone;
  uint32_t last = BufferRing::kNone;
  uint32_t size = 0;

  bool empty() const { return size == 0; }
};

// Bytes of a chain that are still in their file. They count in the chain's size, but take only one buffer.
struct FileSegment {
  std::shared_ptr<const sys::Fd> file;
  int64_t offset = 0;
  uint32_t size = 0;
};

class Pool {
 public:
  static constexpr uint32_t kBufferBytes = 4096;

  explicit Pool(size_t sizeBytes);

  // All of it, or false and nothing.
  [[nodiscard]] bool append(Chain& chain, Bytes bytes) {
    if (bytes.empty()) return true;
    if (bytes.size() > room(chain)) return appendAcross(chain, bytes);
    fill(chain, bytes);
    return true;
  }
  // Only output may hold files. The segment must not be empty.
  [[nodiscard]] bool append(Chain& chain, FileSegment segment);
  // Moves all of `from` to the end of `to`.
  void splice(Chain& to, Chain& from);
  // Moves `count` bytes, which the chain must hold, out of its front. A null `into` drops them, and only
  // that may be done to a file's.
  void take(Chain& chain, char* into, size_t count);
  void clear(Chain& chain) {
    if (!chain.empty()) take(chain, nullptr, chain.size);
  }
  // Points `parts` at the chain's first buffers, up to any file, and returns how many it filled.
  size_t gather(const Chain& chain, std::span<iovec> parts) const;
  // Null unless the chain starts with a file.
  const FileSegment* frontFile(const Chain& chain) const {
    return !chain.empty() && isFile(chain.first) ? &segment(chain.first) : nullptr;
  }
  // Copies the chain's first bytes, reading those of files, and leaves them in it. Returns how many, which may be
  // fewer than fit, or -errno. A file that has become too short is -EIO.
  ssize_t peek(const Chain& chain, std::span<char> into) const;

  // Gives buffers that have lain unused for a second or two back to the system. Call it in every turn.
  void trim(Micros now) {
    if (trimAt_ == kNever ? buffers_.spare() > kKeptBuffers : now >= trimAt_) trimSome(now);
  }
  Micros nextTrim() const { return trimAt_; }

  size_t usedBytes() const { return size_t{buffers_.used()} * kBufferBytes; }
  size_t freeBytes() const { return size_t{buffers_.available()} * kBufferBytes; }

 private:
  struct Link {
    uint32_t next;
    uint16_t begin;
    uint16_t end;
  };

  // As `begin`, says that the buffer holds a FileSegment. It then counts as full.
  static constexpr uint16_t kFileMark = UINT16_MAX;

  // So few are not worth waking for.
  static constexpr uint32_t kKeptBuffers = 256;

  void trimSome(Micros now);
  // Into the room of the last buffer.
  void fill(Chain& chain, Bytes bytes) {
    Link& last = link(chain.last);
    void* into = buffers_.at(chain.last) + last.end;
    last.end += bytes.size();
    chain.size += bytes.size();
    std::memcpy(into, bytes.data(), bytes.size());
  }
  bool appendAcross(Chain& chain, Bytes bytes);
  void extend(Chain& chain, uint16_t begin, uint16_t end);
  bool isFile(uint32_t index) const { return link(index).begin == kFileMark; }
  FileSegment& segment(uint32_t index) const { return *reinterpret_cast<FileSegment*>(buffers_.at(index)); }
  size_t dropFromFile(Chain& chain, size_t count);
  Link& link(uint32_t index) const { return reinterpret_cast<Link*>(links_.data())[index]; }
  size_t room(const Chain& chain) const { return chain.empty() ? 0 : kBufferBytes - link(chain.last).end; }

  BufferRing buffers_;
  sys::Mapping links_;
  Micros trimAt_ = kNever;
  bool trimming_ = false;
};

}  // namespace pentaloop
