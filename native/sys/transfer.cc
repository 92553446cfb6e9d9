#include "sys/transfer.h"

#ifdef __linux__
#include <sys/sendfile.h>
#endif

namespace pentaloop::sys {
namespace {

#ifdef MSG_MORE
constexpr int kMore = MSG_MORE;
#else
constexpr int kMore = 0;
#endif

}  // namespace

ssize_t receiveBytes(int socket, void* into, size_t size) {
  return retrying([&] { return recv(socket, into, size, 0); });
}

ssize_t sendBytes(int socket, const void* bytes, size_t size) {
  return retrying([&] { return send(socket, bytes, size, kSendFlags); });
}

ssize_t sendParts(int socket, std::span<const iovec> parts, bool more) {
  // send() spares the kernel copying a message header and a vector.
  if (parts.size() == 1 && !more) return sendBytes(socket, parts[0].iov_base, parts[0].iov_len);
  msghdr message{};
  message.msg_iov = const_cast<iovec*>(parts.data());
  message.msg_iovlen = parts.size();
  return retrying([&] { return sendmsg(socket, &message, kSendFlags | (more ? kMore : 0)); });
}

ssize_t sendFile(int socket, int file, int64_t offset, size_t size) {
  // The BSDs take a size of 0 to mean the whole file.
  if (size == 0) return 0;
  return retrying([&]() -> ssize_t {
#ifdef __linux__
    off_t position = offset;
    return sendfile(socket, file, &position, size);
#else
#ifdef __APPLE__
    off_t sent = size;
    const int result = sendfile(file, socket, offset, &sent, nullptr, 0);
#else
    off_t sent = 0;
    const int result = sendfile(file, socket, offset, size, nullptr, &sent, 0);
#endif
    // They can send some bytes and still fail with EAGAIN or EINTR.
    const bool partial = result < 0 && (errno == EAGAIN || errno == EINTR) && sent > 0;
    return result == 0 || partial ? sent : -1;
#endif
  });
}

}  // namespace pentaloop::sys
