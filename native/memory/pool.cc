#include "memory/pool.h"

#include <algorithm>
#include <cstring>

#include "sys/transfer.h"

namespace pentaloop {

Pool::Pool(size_t sizeBytes)
    : buffers_(sizeBytes / kBufferBytes, kBufferBytes), links_(sizeBytes / kBufferBytes * sizeof(Link)) {}

void Pool::trimSome(Micros now) {
  if (!trimming_) buffers_.pickUnused();
  // In steps, as requests wait meanwhile.
  trimming_ = buffers_.discard(1024);
  trimAt_ = trimming_ ? now + kMillisecond : buffers_.spare() > kKeptBuffers ? now + kSecond : kNever;
}

inline void Pool::extend(Chain& chain, uint16_t begin, uint16_t end) {
  const uint32_t index = buffers_.acquire();
  link(index) = {BufferRing::kNone, begin, end};
  (chain.empty() ? chain.first : link(chain.last).next) = index;
  chain.last = index;
}

bool Pool::appendAcross(Chain& chain, Bytes bytes) {
  size_t space = room(chain);
  if (bytes.size() > space + freeBytes()) return false;
  while (!bytes.empty()) {
    if (space == 0) {
      extend(chain, 0, 0);
      space = kBufferBytes;
    }
    fill(chain, takeFront(bytes, space));
    space = 0;
  }
  return true;
}

bool Pool::append(Chain& chain, FileSegment segment) {
  PENTALOOP_ASSERT(segment.size > 0);
  if (freeBytes() == 0) return false;
  extend(chain, kFileMark, kBufferBytes);
  chain.size += segment.size;
  std::construct_at(&this->segment(chain.last), std::move(segment));
  return true;
}

void Pool::splice(Chain& to, Chain& from) {
  if (from.empty()) return;
  if (from.size <= room(to) && from.first == from.last && !isFile(from.first)) {
    // Copying keeps a run of small replies in one buffer.
    const uint32_t count = from.size;
    Link& last = link(to.last);
    take(from, reinterpret_cast<char*>(buffers_.at(to.last)) + last.end, count);
    last.end += count;
    to.size += count;
    return;
  }
  (to.empty() ? to.first : link(to.last).next) = from.first;
  to.last = from.last;
  to.size += from.size;
  from = {};
}

void Pool::take(Chain& chain, char* into, size_t count) {
  chain.size -= count;
  while (count > 0) {
    if (isFile(chain.first)) {
      PENTALOOP_ASSERT(!into);
      count -= dropFromFile(chain, count);
      continue;
    }
    Link& first = link(chain.first);
    const size_t piece = std::min<size_t>(count, first.end - first.begin);
    if (into) into = std::copy_n(reinterpret_cast<char*>(buffers_.at(chain.first)) + first.begin, piece, into);
    first.begin += piece;
    count -= piece;
    if (first.begin == first.end) buffers_.release(std::exchange(chain.first, first.next));
  }
}

size_t Pool::dropFromFile(Chain& chain, size_t count) {
  FileSegment& first = segment(chain.first);
  const uint32_t piece = std::min<size_t>(count, first.size);
  first.offset += piece;
  first.size -= piece;
  if (first.size == 0) {
    std::destroy_at(&first);
    buffers_.release(std::exchange(chain.first, link(chain.first).next));
  }
  return piece;
}

size_t Pool::gather(const Chain& chain, std::span<iovec> parts) const {
  size_t count = 0;
  for (uint32_t index = chain.first; index != BufferRing::kNone && count < parts.size(); index = link(index).next) {
    if (isFile(index)) break;
    const Link& at = link(index);
    parts[count++] = {buffers_.at(index) + at.begin, static_cast<size_t>(at.end - at.begin)};
  }
  return count;
}

ssize_t Pool::peek(const Chain& chain, std::span<char> into) const {
  size_t count = 0;
  for (uint32_t index = chain.first; index != BufferRing::kNone && count < into.size(); index = link(index).next) {
    const Link& at = link(index);
    const size_t piece = std::min<size_t>(into.size() - count, isFile(index) ? segment(index).size : at.end - at.begin);
    if (isFile(index)) {
      const FileSegment& part = segment(index);
      const ssize_t result = sys::retrying([&] { return pread(part.file->get(), &into[count], piece, part.offset); });
      if (result <= 0 && count == 0) return result == 0 ? -EIO : result;
      if (result != static_cast<ssize_t>(piece)) return static_cast<ssize_t>(count) + std::max<ssize_t>(result, 0);
    } else {
      std::memcpy(&into[count], buffers_.at(index) + at.begin, piece);
    }
    count += piece;
  }
  return static_cast<ssize_t>(count);
}

}  // namespace pentaloop
