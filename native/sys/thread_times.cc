#include "sys/thread_times.h"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "sys/fd.h"

#ifdef __linux__
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

namespace pentaloop::sys {
namespace {

Micros cpuTime() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * kSecond + time.tv_nsec / 1000;
}

}  // namespace

#ifdef __linux__

namespace {

// The start of a thread's file in /proc, or nothing. A busy server asks all the time, so this allocates nothing.
std::array<char, 96> readThreadFile(int id, const char* name) {
  std::array<char, 64> path;
  std::snprintf(path.data(), path.size(), "/proc/self/task/%d/%s", id, name);
  const Fd file(open(path.data(), O_RDONLY | O_CLOEXEC));
  std::array<char, 96> text{};
  if (!file || read(file.get(), text.data(), text.size() - 1) <= 0) return {};
  return text;
}

}  // namespace

// glibc has gettid() only from 2.30.
int threadId() { return static_cast<int>(syscall(SYS_gettid)); }

std::optional<ThreadTimes> threadTimes(int id) {
  const auto text = readThreadFile(id, "schedstat");
  char* rest = nullptr;
  const int64_t ranNanos = std::strtoll(text.data(), &rest, 10);
  const int64_t waitedNanos = std::strtoll(rest, nullptr, 10);
  // A kernel that keeps no such figures shows zeros.
  if (ranNanos == 0) return std::nullopt;
  return ThreadTimes{.ran = ranNanos / 1000, .waited = waitedNanos / 1000};
}

// What /proc says that a running thread has run is as old as the last tick.
OwnTimes ownTimes() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return {{.ran = cpuTime(), .waited = threadTimes(threadId()).value_or(ThreadTimes()).waited}, usage.ru_nvcsw};
}

// proc(5): the state follows the thread's name, which stands in parentheses and may hold some.
bool isRunnable(int id) {
  const auto text = readThreadFile(id, "stat");
  const char* nameEnd = std::strrchr(text.data(), ')');
  return nameEnd && std::strncmp(nameEnd, ") R", 3) == 0;
}

#else

int threadId() { return 0; }
std::optional<ThreadTimes> threadTimes(int) { return std::nullopt; }
OwnTimes ownTimes() { return {{.ran = cpuTime()}, std::nullopt}; }
bool isRunnable(int) { return false; }

#endif

}  // namespace pentaloop::sys
