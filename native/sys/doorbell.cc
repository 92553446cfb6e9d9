#include "sys/doorbell.h"

#include <cstdint>

#include "sys/platform.h"

#ifdef PENTALOOP_LINUX_CALLS
#include <sys/eventfd.h>
#endif

namespace pentaloop::sys {

Doorbell::Doorbell() {
#ifdef PENTALOOP_LINUX_CALLS
  read_.reset(check(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), "eventfd"));
#else
  int ends[2];
  check(pipe(ends), "pipe");
  read_.reset(ends[0]);
  write_.reset(ends[1]);
  for (const int end : ends) require(prepareDescriptor(end), "fcntl");
#endif
}

void Doorbell::ring() const {
  const uint64_t one = 1;
  // EAGAIN means that the bell is ringing already.
  while (::write(rope(), &one, sizeof one) < 0 && errno == EINTR) {
  }
}

void Doorbell::clear(int fd) {
  uint64_t rings[64];
  while (::read(fd, rings, sizeof rings) == sizeof rings) {
  }
}

}  // namespace pentaloop::sys
