#include "memory/pool.h"

#include <algorithm>
#include <cstring>

namespace pentaloop {

Pool::Pool(size_t sizeBytes)
    : buffers_(sizeBytes / kBufferBytes, kBufferBytes), links_(sizeBytes / kBufferBytes * sizeof(Link)) {}

bool Pool::append(Chain& chain, Bytes bytes) {
  size_t space = room(chain);
  if (bytes.size() > space + freeBytes()) return false;
  while (!bytes.empty()) {
    if (space == 0) {
      const uint32_t index = buffers_.acquire();
      link(index) = {BufferRing::kNone, 0, 0};
      (chain.empty() ? chain.first : link(chain.last).next) = index;
      chain.last = index;
      space = kBufferBytes;
    }
    const Bytes piece = takeFront(bytes, space);
    Link& last = link(chain.last);
    std::memcpy(buffers_.at(chain.last) + last.end, piece.data(), piece.size());
    last.end += piece.size();
    chain.size += piece.size();
    space = 0;
  }
  return true;
}

void Pool::splice(Chain& to, Chain& from) {
  if (from.empty()) return;
  if (from.size <= room(to)) {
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
    Link& first = link(chain.first);
    const size_t piece = std::min<size_t>(count, first.end - first.begin);
    if (into) into = std::copy_n(reinterpret_cast<char*>(buffers_.at(chain.first)) + first.begin, piece, into);
    first.begin += piece;
    count -= piece;
    if (first.begin == first.end) buffers_.release(std::exchange(chain.first, first.next));
  }
}

size_t Pool::gather(const Chain& chain, std::span<iovec> parts) const {
  size_t count = 0;
  for (uint32_t index = chain.first; index != BufferRing::kNone && count < parts.size(); index = link(index).next) {
    const Link& at = link(index);
    parts[count++] = {buffers_.at(index) + at.begin, static_cast<size_t>(at.end - at.begin)};
  }
  return count;
}

}  // namespace pentaloop
