#ifdef __APPLE__
// Without it, select() refuses descriptors from FD_SETSIZE on.
#define _DARWIN_UNLIMITED_SELECT 1
#endif

#include "sys/wait_readable.h"

#include <sys/select.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace pentaloop::sys {

// select(), because macOS builds poll() on kqueue, which is the very thing to do without.
void waitReadable(int first, int second) {
  static_assert(std::endian::native == std::endian::little, "the set's word size must not matter");
  const int count = std::max(first, second) + 1;
  // An fd_set has a fixed size, but the kernel reads as many bits as it is told to.
  thread_local std::vector<uint64_t> bits;
  bits.assign(std::max<size_t>(count / 64 + 1, sizeof(fd_set) / sizeof(uint64_t)), 0);
  for (const int fd : {first, second}) bits[fd / 64] |= uint64_t{1} << (fd % 64);
  select(count, reinterpret_cast<fd_set*>(bits.data()), nullptr, nullptr, nullptr);
}

}  // namespace pentaloop::sys
