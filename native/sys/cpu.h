#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace pentaloop::sys {

// The ids of the CPUs that the calling thread may run on.
std::vector<int> allowedCpus();

// The tightest cgroup CPU quota on this process, in CPUs. `root` stands in for "/" in tests.
std::optional<double> cpuQuota(const std::string& root = "");

// How many loops can run at once: the allowed CPUs, capped by the quota rounded up.
int usableCpuCount();

// Keeps the calling thread on one CPU. 0 or -errno; -ENOTSUP where the system cannot.
int pinThread(int cpu);

// Labels the calling thread for top and perf. At most 15 characters.
void nameThread(const char* name);

// The address just above the calling thread's stack, or 0 if the system does not tell.
uintptr_t stackEnd();

// Makes the calling thread's timeouts end on time. By default Linux lets them run 50 microseconds over.
void sharpenTimeouts();

}  // namespace pentaloop::sys
