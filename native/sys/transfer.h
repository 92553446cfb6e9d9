// Moving bytes over sockets: the one seam between the engine and those system calls.
// Each call returns a byte count or -errno, and retries EINTR.
#pragma once

#include <sys/socket.h>
#include <sys/types.h>
#include <sys/uio.h>

#include <cerrno>
#include <cstdint>
#include <span>

namespace pentaloop::sys {

#ifdef __APPLE__
inline constexpr int kSendFlags = 0;  // its sockets carry SO_NOSIGPIPE
#else
inline constexpr int kSendFlags = MSG_NOSIGNAL;
#endif

template <typename Call>
ssize_t retrying(Call call) {
  for (;;) {
    const ssize_t result = call();
    if (result >= 0) return result;
    if (errno != EINTR) return -errno;
  }
}

ssize_t receiveBytes(int socket, void* into, size_t size);
ssize_t sendBytes(int socket, const void* bytes, size_t size);

// `more` says that something follows at once, so a part-filled packet may wait for it.
ssize_t sendParts(int socket, std::span<const iovec> parts, bool more = false);

// 0 for a positive `size` means that the file ends before `offset`.
ssize_t sendFile(int socket, int file, int64_t offset, size_t size);

}  // namespace pentaloop::sys
