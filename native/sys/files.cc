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

}  // namespace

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
