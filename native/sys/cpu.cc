#include "sys/cpu.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <fstream>

#include "sys/platform.h"

#ifdef __FreeBSD__
#include <pthread_np.h>
#include <sys/cpuset.h>
#elif defined(__linux__)
#include <sys/prctl.h>
#endif

namespace pentaloop::sys {
namespace {

#ifdef __FreeBSD__
using CpuSet = cpuset_t;
#elif defined(__linux__)
using CpuSet = cpu_set_t;
#endif

// Version 2 writes "max" for no quota, which fails to parse; version 1 writes -1.
std::optional<double> quotaOfGroup(const std::string& directory, bool version2) {
  double quota = 0;
  double period = 0;
  if (version2) {
    std::ifstream(directory + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(directory + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(directory + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return quota / period;
}

}  // namespace

std::vector<int> allowedCpus() {
  std::vector<int> cpus;
#ifndef __APPLE__
  CpuSet set;
  if (pthread_getaffinity_np(pthread_self(), sizeof set, &set) == 0) {
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
      if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
    }
    return cpus;
  }
#endif
  const long online = std::max(1L, sysconf(_SC_NPROCESSORS_ONLN));
  cpus.reserve(online);
  for (int cpu = 0; cpu < online; cpu++) cpus.push_back(cpu);
  return cpus;
}

std::optional<double> cpuQuota(const std::string& root) {
  std::optional<double> tightest;
  std::ifstream groups(root + "/proc/self/cgroup");
  // Each line is "id:controllers:path". Version 2 has no controllers there.
  for (std::string line; std::getline(groups, line);) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = "," + line.substr(first + 1, second - first - 1) + ",";
    const bool version2 = controllers == ",,";
    if (!version2 && controllers.find(",cpu,") == std::string::npos) continue;
    const std::string mount = root + (version2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    // Every ancestor limits us too, and inside a container only the top one may be visible.
    for (std::string path = line.substr(second + 1);; path.resize(path.rfind('/'))) {
      const auto quota = quotaOfGroup(mount + path, version2);
      if (quota && (!tightest || *quota < *tightest)) tightest = quota;
      if (path.find('/') == std::string::npos) break;
    }
  }
  return tightest;
}

int usableCpuCount() {
  const int allowed = static_cast<int>(allowedCpus().size());
  const auto quota = cpuQuota();
  return quota ? std::clamp(static_cast<int>(std::ceil(*quota)), 1, allowed) : allowed;
}

int pinThread([[maybe_unused]] int cpu) {
#if defined(PENTALOOP_LINUX_CALLS) || defined(__FreeBSD__)
  if (cpu < 0 || cpu >= CPU_SETSIZE) return -EINVAL;
  CpuSet set;
  CPU_ZERO(&set);
  CPU_SET(cpu, &set);
  return -pthread_setaffinity_np(pthread_self(), sizeof set, &set);
#else
  return -ENOTSUP;
#endif
}

void nameThread(const char* name) {
#ifdef __APPLE__
  pthread_setname_np(name);
#else
  pthread_setname_np(pthread_self(), name);
#endif
}

uintptr_t stackEnd() {
#ifdef __APPLE__
  return reinterpret_cast<uintptr_t>(pthread_get_stackaddr_np(pthread_self()));
#else
  pthread_attr_t attributes;
#ifdef __FreeBSD__
  if (pthread_attr_init(&attributes) != 0) return 0;
  const bool known = pthread_attr_get_np(pthread_self(), &attributes) == 0;
#else
  const bool known = pthread_getattr_np(pthread_self(), &attributes) == 0;
  if (!known) return 0;
#endif
  void* lowest = nullptr;
  size_t size = 0;
  if (known) pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return reinterpret_cast<uintptr_t>(lowest) + size;
#endif
}

void sharpenTimeouts() {
#ifdef __linux__
  prctl(PR_SET_TIMERSLACK, 1UL, 0UL, 0UL, 0UL);
#endif
}

}  // namespace pentaloop::sys
