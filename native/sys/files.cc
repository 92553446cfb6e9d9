#include "sys/files.h"

#include "sys/fd.h"

namespace pentaloop::sys {
namespace {

// Passing through a directory should not need the right to list it.
#if defined(O_PATH)
constexpr int kPassThrough = O_PATH | O_DIRECTORY | O_CLOEXEC;
#elif defined(O_SEARCH) && !defined(__APPLE__)  // macOS has it only from version 13
constexpr int kPassThrough = O_SEARCH | O_DIRECTORY | O_CLOEXEC;
#else
constexpr int kPassThrough = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
#endif

int64_t nanosOf(const timespec& time) { return int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec; }

}  // namespace

FileVersion::FileVersion(const struct stat& status)
    : device(status.st_dev),
      inode(status.st_ino),
      sizeBytes(status.st_size),
#ifdef __APPLE__
      modifiedAt(nanosOf(status.st_mtimespec)),
      changedAt(nanosOf(status.st_ctimespec))
#else
      modifiedAt(nanosOf(status.st_mtim)),
      changedAt(nanosOf(status.st_ctim))
#endif
{
}

ssize_t readAt(int fd, std::span<char> into, uint64_t offset) {
  size_t filled = 0;
  while (filled < into.size()) {
    const ssize_t count = pread(fd, &into[filled], into.size() - filled, static_cast<off_t>(offset + filled));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return -errno;
    if (count > 0) filled += count;
  }
  return static_cast<ssize_t>(filled);
}

int openBeneath(const std::string& root, const std::string& relative) {
  Fd directory(open(root.c_str(), kPassThrough));
  if (!directory) return -errno;
  size_t start = 0;
  for (size_t end = relative.find('/'); end != std::string::npos; end = relative.find('/', start)) {
    const std::string name = relative.substr(start, end - start);
    Fd next(openat(directory.get(), name.c_str(), kPassThrough | O_NOFOLLOW));
    if (!next) return -errno;
    directory = std::move(next);
    start = end + 1;
  }
  // Without O_NONBLOCK, opening a FIFO would wait for a writer.
  const int fd = openat(directory.get(), &relative[start], O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  return fd < 0 ? -errno : fd;
}

}  // namespace pentaloop::sys
