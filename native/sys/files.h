#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <span>
#include <string>

namespace pentaloop::sys {

// Opens a file under `root` for reading, and follows no symbolic link on the way there. So a path that has been
// resolved and checked cannot be led elsewhere in the meantime. It may wait for a disk. A descriptor or -errno.
int openBeneath(const std::string& root, const std::string& relative);

// What tells one version of a file from another. Times are in nanoseconds since 1970.
struct FileVersion {
  explicit FileVersion(const struct stat& status);
  bool operator==(const FileVersion&) const = default;

  uint64_t device;
  uint64_t inode;
  uint64_t sizeBytes;
  int64_t modifiedAt;
  int64_t changedAt;
};

// Fills `into`, unless the file ends first. It may wait for a disk. How much it has read, or -errno.
ssize_t readAt(int fd, std::span<char> into, uint64_t offset);

}  // namespace pentaloop::sys
