#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace pentaloop::sys {

// The other end of a connection, in the compact form that a connection keeps and a worker receives.
struct Peer {
  uint8_t address[16];  // the first four bytes for IPv4
  uint8_t port[2];      // big-endian
  uint8_t version;      // 4, 6, or 0 for a Unix socket
  uint8_t secure;       // 1 when the connection runs over TLS

  std::string_view addressBytes() const { return {reinterpret_cast<const char*>(address), version == 6 ? 16U : 4U}; }
};

struct Address {
  sockaddr_storage storage{};
  socklen_t length = sizeof storage;

  // These throw EINVAL for anything but a numeric host, and ENAMETOOLONG for a path that does not fit.
  static Address ofIp(const std::string& host, int port);
  static Address ofPath(const std::string& path);
  // These give an address of family AF_UNSPEC when the system refuses.
  static Address localOf(int fd);
  static Address remoteOf(int fd);

  sockaddr* raw() { return reinterpret_cast<sockaddr*>(&storage); }
  const sockaddr* raw() const { return reinterpret_cast<const sockaddr*>(&storage); }
  int family() const { return storage.ss_family; }
  int port() const;
  // An IPv4 client of a dual-stack listener comes out as plain IPv4.
  Peer peer() const;
};

}  // namespace pentaloop::sys
