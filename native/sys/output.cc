#include "sys/output.h"

#include <poll.h>
#include <sys/stat.h>

#include <climits>

#include "sys/transfer.h"

namespace pentaloop::sys {
namespace {

bool mayWaitForReader(int fd) {
  struct stat status {};
  return (fcntl(fd, F_GETFL) & O_NONBLOCK) == 0 && fstat(fd, &status) == 0 && !S_ISREG(status.st_mode);
}

}  // namespace

ssize_t writeAtOnce(int fd, std::string_view bytes) {
  if (mayWaitForReader(fd)) {
    if (!awaitWritable(fd, 0)) return -EAGAIN;
    // A writable pipe has room for this much.
    bytes = bytes.substr(0, PIPE_BUF);
  }
  return retrying([&] { return write(fd, bytes.data(), bytes.size()); });
}

bool awaitWritable(int fd, int timeoutMs) {
  pollfd watched{fd, POLLOUT, 0};
  const bool ready = poll(&watched, 1, timeoutMs) > 0;
  // macOS cannot poll some devices, and says so at once.
  if (watched.revents == POLLNVAL) poll(nullptr, 0, timeoutMs);
  return ready;
}

Fd reopenTerminal(int fd) {
  char name[256];
  if (ttyname_r(fd, name, sizeof name) != 0) return {};
  return Fd(open(name, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
}

}  // namespace pentaloop::sys
