#include "sys/thread_times.h"

#include <fstream>
#include <string>

#ifdef __linux__
#include <sys/syscall.h>
#include <unistd.h>
#endif

namespace pentaloop::sys {

#ifdef __linux__

// glibc has gettid() only from 2.30.
int threadId() { return static_cast<int>(syscall(SYS_gettid)); }

std::optional<ThreadTimes> threadTimes(int id) {
  int64_t ranNanos = 0;
  int64_t waitedNanos = 0;
  std::ifstream file("/proc/self/task/" + std::to_string(id) + "/schedstat");
  // A kernel that keeps no such figures shows zeros.
  if (!(file >> ranNanos >> waitedNanos) || ranNanos == 0) return std::nullopt;
  return ThreadTimes{.ran = ranNanos / 1000, .waited = waitedNanos / 1000};
}

#else

int threadId() { return 0; }
std::optional<ThreadTimes> threadTimes(int) { return std::nullopt; }

#endif

}  // namespace pentaloop::sys
