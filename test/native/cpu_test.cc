#include "sys/cpu.h"

#include <filesystem>
#include <fstream>
#include <map>

#include "check.h"

namespace {

// The quota under a made-up root, with these files below /sys/fs/cgroup.
std::optional<double> quotaWith(const std::string& groups, const std::map<std::string, std::string>& files) {
  namespace fs = std::filesystem;
  std::string root = fs::temp_directory_path() / "pentaloop-cgroup-XXXXXX";
  CHECK(mkdtemp(root.data()));
  const auto put = [&](const std::string& name, const std::string& text) {
    fs::create_directories(fs::path(root + name).parent_path());
    std::ofstream(root + name) << text << "\n";
  };
  put("/proc/self/cgroup", groups);
  for (const auto& [name, text] : files) put("/sys/fs/cgroup/" + name, text);
  const auto quota = pentaloop::sys::cpuQuota(root);
  fs::remove_all(root);
  return quota;
}

}  // namespace

TEST(cpuQuotaIsTheTightestOfAGroupAndItsAncestors) {
  CHECK(quotaWith("0::/a/b", {{"a/b/cpu.max", "400000 100000"}, {"a/cpu.max", "150000 100000"}}) == 1.5);
  CHECK(quotaWith("0::/a/b", {{"a/b/cpu.max", "50000 100000"}, {"a/cpu.max", "max 100000"}}) == 0.5);
  CHECK(quotaWith("0::/a", {{"a/cpu.max", "max 100000"}, {"other/cpu.max", "50000 100000"}}) == std::nullopt);
}

TEST(cpuQuotaOfAContainerIsAtTheTop) {
  CHECK(quotaWith("0::/", {{"cpu.max", "200000 100000"}}) == 2.0);
  CHECK(quotaWith("0::/hidden/from/us", {{"cpu.max", "200000 100000"}}) == 2.0);
}

TEST(cpuQuotaOfVersionOneIsTheCpuControllers) {
  const auto files = [](const std::string& quota) {
    return std::map<std::string, std::string>{{"cpu/a/cpu.cfs_quota_us", quota}, {"cpu/a/cpu.cfs_period_us", "100000"}};
  };
  CHECK(quotaWith("5:memory:/b\n4:cpu,cpuacct:/a\n0::/", files("300000")) == 3.0);
  CHECK(quotaWith("4:cpu,cpuacct:/a", files("-1")) == std::nullopt);
  CHECK(quotaWith("4:cpuset:/a", files("300000")) == std::nullopt);
}

TEST(cpuQuotaIsAbsentWhereNothingCanBeRead) {
  CHECK(quotaWith("nonsense\n\n:", {{"cpu.max", "100000 100000"}}) == std::nullopt);
  CHECK(quotaWith("0::/", {{"cpu.max", "100000 0"}}) == std::nullopt);
}
