// The socket calls of pentaloop/sys.
#include <uv.h>

#include <algorithm>
#include <atomic>

#include "binding/support.h"
#include "binding/sys_arguments.h"
#include "sys/sockets.h"
#include "sys/transfer.h"

namespace pentaloop::binding {
namespace {

constexpr int64_t kMaxSafeInteger = (int64_t{1} << 53) - 1;
// The least IOV_MAX of the supported systems.
constexpr uint32_t kMaxParts = 1024;
// macOS refuses a transfer past INT_MAX, where the others shorten it.
constexpr size_t kMaxTransfer = size_t{1} << 30;

// The sockets that this module made, for all threads. Once one is closed, Node may be given its number: a
// stray write would then corrupt another stream, and a second close would make libuv abort.
// Relaxed throughout: a flag guards no memory, and a number reaches another thread through some message.
constexpr unsigned kMaxDescriptors = 1U << 22;
std::atomic<bool> ours[kMaxDescriptors];

int keep(sys::Fd fd) {
  if (static_cast<unsigned>(fd.get()) >= kMaxDescriptors) return -EMFILE;
  ours[fd.get()].store(true, std::memory_order_relaxed);
  return fd.release();
}

// -1 for any other descriptor, which every system call answers with EBADF.
int socketArgument(Napi::Value value) {
  const int fd = descriptorArgument(value);
  return static_cast<unsigned>(fd) < kMaxDescriptors && ours[fd].load(std::memory_order_relaxed) ? fd : -1;
}

// From (fd, buffer, offset?, length?).
std::span<uint8_t> rangeArguments(Info info, int64_t leastLength) {
  auto bytes = bytesArgument(info[1], "buffer");
  if (!info[2].IsUndefined()) bytes = bytes.subspan(integerArgument(info[2], "offset", 0, bytes.size()));
  if (!info[3].IsUndefined()) bytes = bytes.first(integerArgument(info[3], "length", leastLength, bytes.size()));
  return bytes.first(std::min(bytes.size(), kMaxTransfer));
}

Napi::Value listen(Info info) {
  sys::Fd fd = sys::listenOn(toAddress(info[0]), toSocketOptions(info[1]), toInt(info[2]), toBool(info[3]));
  return numberFor(info, sys::require(keep(std::move(fd)), "listen"));
}

Napi::Value connect(Info info) {
  const sys::Address address = toAddress(info[0]);
  sys::Fd fd = sys::openSocket(address.family());
  sys::applyOptions(fd.get(), toSocketOptions(info[1]));
  const int started = sys::startConnect(fd.get(), address);
  return numberFor(info, started == 0 || started == -EINPROGRESS ? keep(std::move(fd)) : started);
}

Napi::Value accept(Info info) {
  sys::Address remote;
  const int fd = sys::acceptFrom(socketArgument(info[0]), remote);
  return numberFor(info, fd < 0 ? fd : keep(sys::Fd(fd)));
}

Napi::Value read(Info info) {
  const int fd = socketArgument(info[0]);
  const auto bytes = rangeArguments(info, 1);
  // With no room, recv() would return 0, which means the end of the stream.
  return numberFor(info, bytes.empty() ? -ENOBUFS : sys::receiveBytes(fd, bytes.data(), bytes.size()));
}

Napi::Value write(Info info) {
  const int fd = socketArgument(info[0]);
  const auto bytes = rangeArguments(info, 0);
  return numberFor(info, sys::sendBytes(fd, bytes.data(), bytes.size()));
}

Napi::Value writev(Info info) {
  if (!info[1].IsArray()) throwWrongType(info.Env(), "buffers", "an array");
  const auto list = info[1].As<Napi::Array>();
  const uint32_t count = std::min(list.Length(), kMaxParts);
  // All elements first: a getter can detach a buffer or close the socket.
  napi_value values[kMaxParts];
  for (uint32_t i = 0; i < count; i++) values[i] = list.Get(i);
  const int fd = socketArgument(info[0]);
  iovec parts[kMaxParts];
  size_t room = kMaxTransfer;
  for (uint32_t i = 0; i < count; i++) {
    const auto bytes = bytesArgument({info.Env(), values[i]}, "each of buffers");
    parts[i] = {bytes.data(), std::min(bytes.size(), room)};
    room -= parts[i].iov_len;
  }
  // macOS answers an empty vector with EMSGSIZE.
  return numberFor(info, count == 0 ? sys::sendBytes(fd, "", 0) : sys::sendParts(fd, {parts, count}));
}

Napi::Value sendfile(Info info) {
  const int fd = socketArgument(info[0]);
  const int file = descriptorArgument(info[1]);
  const int64_t offset = integerArgument(info[2], "offset", 0, kMaxSafeInteger);
  const size_t length = integerArgument(info[3], "length", 0, kMaxSafeInteger);
  return numberFor(info, fd < 0 ? -EBADF : sys::sendFile(fd, file, offset, std::min(length, kMaxTransfer)));
}

Napi::Value shutdown(Info info) {
  return numberFor(info, ::shutdown(socketArgument(info[0]), SHUT_WR) < 0 ? -errno : 0);
}

Napi::Value close(Info info) {
  const int fd = socketArgument(info[0]);
  // An exchange, so that of two threads that close one socket, only one does.
  if (fd < 0 || !ours[fd].exchange(false, std::memory_order_relaxed)) return numberFor(info, -EBADF);
  const sys::Fd closing(fd);
  return numberFor(info, 0);
}

Napi::Value socketError(Info info) { return numberFor(info, -sys::takeSocketError(socketArgument(info[0]))); }

Napi::Value setOptions(Info info) {
  const sys::SocketOptions options = toSocketOptions(info[1]);
  const int fd = socketArgument(info[0]);
  if (fd < 0) throw sys::SystemError(EBADF, "setsockopt");
  sys::applyOptions(fd, options);
  return {};
}

Napi::Value describe(Info info, sys::Address (*query)(int), const char* call) {
  const sys::Address address = query(socketArgument(info[0]));
  if (address.family() == AF_UNSPEC) throw sys::SystemError(errno, call);
  const sys::Peer peer = address.peer();
  if (peer.version == 0) return {};
  char host[INET6_ADDRSTRLEN];
  uv_inet_ntop(peer.version == 4 ? AF_INET : AF_INET6, peer.address, host, sizeof host);
  Napi::Object object = Napi::Object::New(info.Env());
  object.Set("host", host);
  object.Set("port", address.port());
  return object;
}

}  // namespace

void exportSysSockets(Napi::Object exports) {
  define(exports, "listen", listen);
  define(exports, "connect", connect);
  define(exports, "accept", accept);
  define(exports, "read", read);
  define(exports, "write", write);
  define(exports, "writev", writev);
  define(exports, "sendfile", sendfile);
  define(exports, "shutdown", shutdown);
  define(exports, "close", close);
  define(exports, "socketError", socketError);
  define(exports, "setOptions", setOptions);
  define(exports, "localAddress", [](Info info) { return describe(info, sys::Address::localOf, "getsockname"); });
  define(exports, "remoteAddress", [](Info info) { return describe(info, sys::Address::remoteOf, "getpeername"); });
}

}  // namespace pentaloop::binding
