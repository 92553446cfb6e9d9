#include "sys/thread_times.h"

#include <array>
#include <cstdio>
#include <cstdlib>

#include "sys/fd.h"

#ifdef __linux__
#include <sys/syscall.h>
#include <unistd.h>
#endif

namespace pentaloop::sys {

#ifdef __linux__

// glibc has gettid() only from 2.30.
int threadId() { return static_cast<int>(syscall(SYS_gettid)); }

// A busy server asks all the time, so this allocates nothing.
std::optional<ThreadTimes> threadTimes(int id) {
  std::array<char, 64> path;
  std::snprintf(path.data(), path.size(), "/proc/self/task/%d/schedstat", id);
  const Fd file(open(path.data(), O_RDONLY | O_CLOEXEC));
  std::array<char, 96> text{};
  if (!file || read(file.get(), text.data(), text.size() - 1) <= 0) return std::nullopt;
  char* rest = nullptr;
  const int64_t ranNanos = std::strtoll(text.data(), &rest, 10);
  const int64_t waitedNanos = std::strtoll(rest, nullptr, 10);
  // A kernel that keeps no such figures shows zeros.
  if (ranNanos == 0) return std::nullopt;
  return ThreadTimes{.ran = ranNanos / 1000, .waited = waitedNanos / 1000};
}

#else

int threadId() { return 0; }
std::optional<ThreadTimes> threadTimes(int) { return std::nullopt; }

#endif

}  // namespace pentaloop::sys
