#include "sys/address.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/un.h>

#include <cstddef>
#include <cstring>

#include "sys/error.h"

namespace pentaloop::sys {

Address Address::ofIp(const std::string& host, int port) {
  addrinfo hints{};
  hints.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV;
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (port < 0 || port > 65535 || host.find('\0') != std::string::npos ||
      getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found) != 0) {
    throw SystemError(EINVAL, "address");
  }
  Address address;
  address.length = found->ai_addrlen;
  std::memcpy(&address.storage, found->ai_addr, found->ai_addrlen);
  freeaddrinfo(found);
  return address;
}

Address Address::ofPath(const std::string& path) {
  sockaddr_un local{};
  if (path.empty() || path.find('\0') != std::string::npos) throw SystemError(EINVAL, "address");
  if (path.size() >= sizeof local.sun_path) throw SystemError(ENAMETOOLONG, "address");
  local.sun_family = AF_UNIX;
  path.copy(local.sun_path, path.size());
  Address address;
  address.length = offsetof(sockaddr_un, sun_path) + path.size() + 1;
  std::memcpy(&address.storage, &local, sizeof local);
  return address;
}

Address Address::localOf(int fd) {
  Address address;
  getsockname(fd, address.raw(), &address.length);
  return address;
}

Address Address::remoteOf(int fd) {
  Address address;
  getpeername(fd, address.raw(), &address.length);
  return address;
}

int Address::port() const {
  const Peer self = peer();
  return self.port[0] << 8 | self.port[1];
}

Peer Address::peer() const {
  Peer peer{};
  if (family() == AF_INET) {
    const auto* ip = reinterpret_cast<const sockaddr_in*>(&storage);
    std::memcpy(peer.address, &ip->sin_addr, 4);
    std::memcpy(peer.port, &ip->sin_port, 2);
    peer.version = 4;
  } else if (family() == AF_INET6) {
    const auto* ip = reinterpret_cast<const sockaddr_in6*>(&storage);
    const bool mapped = IN6_IS_ADDR_V4MAPPED(&ip->sin6_addr);
    std::memcpy(peer.address, ip->sin6_addr.s6_addr + (mapped ? 12 : 0), mapped ? 4 : 16);
    std::memcpy(peer.port, &ip->sin6_port, 2);
    peer.version = mapped ? 4 : 6;
  }
  return peer;
}

}  // namespace pentaloop::sys
