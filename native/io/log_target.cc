#include "io/log_target.h"

#include <netdb.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <memory>
#include <vector>

#include "sys/output.h"
#include "sys/sockets.h"
#include "sys/transfer.h"

namespace pentaloop::io {
namespace {

// Fits an Ethernet frame under IPv6 and a tunnel, so that one lost fragment cannot cost a whole batch.
constexpr size_t kDatagramBytes = 1400;
constexpr Micros kConnectTime = 5 * kSecond;

std::vector<sys::Address> resolve(const std::string& host, int port, int type) {
  addrinfo hints{};
  hints.ai_socktype = type;
  addrinfo* first = nullptr;
  if (getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &first) != 0) return {};
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, freeaddrinfo);
  std::vector<sys::Address> addresses;
  for (const addrinfo* found = first; found; found = found->ai_next) {
    addresses.emplace_back().length = found->ai_addrlen;
    std::memcpy(addresses.back().raw(), found->ai_addr, found->ai_addrlen);
  }
  return addresses;
}

}  // namespace

LogTarget::LogTarget(LogDestination destination, Wait wait)
    : destination_(std::move(destination)), wait_(std::move(wait)) {
  if (destination_.kind == LogDestination::kUnix) sys::Address::ofPath(destination_.name);
  if (destination_.kind == LogDestination::kUdp) chunkBytes_ = kDatagramBytes;
  const int result = isSocket() ? 0 : open();
  if (result < 0) throw sys::SystemError(-result, "open", "'" + destination_.name + "' (" + destination_.option + ")");
}

int LogTarget::open() {
  // Non-blocking, or opening a FIFO would wait for its reader.
  constexpr int kAppend = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
  const bool named = destination_.kind == LogDestination::kFile;
  fd_.reset(named ? ::open(destination_.name.c_str(), kAppend, 0666) : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3));
  struct stat status {};
  if (!fd_ || fstat(fd_.get(), &status) < 0) return -errno;
  chunkBytes_ = S_ISREG(status.st_mode) ? SIZE_MAX : PIPE_BUF;
  return 0;
}

int LogTarget::connectTo(const sys::Address& address, int type) {
  try {
    sys::Fd fd = sys::openSocket(address.family(), type);
    int result = sys::startConnect(fd.get(), address);
    if (result == -EINPROGRESS) {
      result = wait_(fd.get(), sys::now() + kConnectTime) ? -sys::takeSocketError(fd.get()) : -ETIMEDOUT;
    }
    if (result == 0) fd_ = std::move(fd);
    return result;
  } catch (const sys::SystemError& error) {
    return -error.number();
  }
}

int LogTarget::connectByName() {
  const int type = destination_.kind == LogDestination::kUdp ? SOCK_DGRAM : SOCK_STREAM;
  auto addresses = resolve(destination_.name, destination_.port, type);
  // UDP connects whether anyone listens or not, so it starts at IPv4, where most collectors are, and moves
  // on by one address each time it is refused.
  if (type == SOCK_DGRAM)
    std::stable_partition(addresses.begin(), addresses.end(), [](auto& to) { return to.family() == AF_INET; });
  int result = -kUnknownHost;
  for (size_t i = 0; i < addresses.size() && result != 0; i++) {
    result = connectTo(addresses[(refusals_ + i) % addresses.size()], type);
  }
  return result;
}

bool LogTarget::stillGood() {
  if (destination_.kind == LogDestination::kFile) {
    struct stat held {};
    struct stat named {};
    return fstat(fd_.get(), &held) == 0 && stat(destination_.name.c_str(), &named) == 0 &&
           held.st_ino == named.st_ino && held.st_dev == named.st_dev;
  }
  if (destination_.kind == LogDestination::kUdp || !isSocket()) return true;
  // The first write to a peer that has closed would succeed, and be lost. What a peer says is discarded.
  char ignored[4096];
  ssize_t result = 1;
  for (int i = 0; i < 64 && result > 0; i++) result = sys::receiveBytes(fd_.get(), ignored, sizeof ignored);
  return result > 0 || result == -EAGAIN;
}

int LogTarget::prepare() {
  if (fd_ && stillGood()) return 0;
  fd_.reset();
  if (!isSocket()) return open();
  if (destination_.kind != LogDestination::kUnix) return connectByName();
  return connectTo(sys::Address::ofPath(destination_.name), SOCK_STREAM);
}

ssize_t LogTarget::send(std::string_view bytes) {
  for (;;) {
    const ssize_t sent =
        isSocket() ? sys::sendBytes(fd_.get(), bytes.data(), bytes.size()) : sys::writeAtOnce(fd_.get(), bytes);
    if (sent >= 0 || sent == -EMSGSIZE) return sent;
    if (sent == -EAGAIN && wait_(fd_.get(), kNever)) continue;
    if (sent == -ECONNREFUSED) refusals_++;
    fd_.reset();
    return sent == -EAGAIN ? -ETIMEDOUT : sent;
  }
}

void LogTarget::close() {
  // Closing with unread bytes would send a reset, and drop what the kernel has yet to deliver.
  if (fd_ && isSocket()) stillGood();
  fd_.reset();
}

}  // namespace pentaloop::io
