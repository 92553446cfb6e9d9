#include "net/description.h"

#include <netdb.h>

#include <array>

namespace pentaloop {
namespace {

std::string endpointOf(const sys::Address& address) {
  std::array<char, 128> host{};
  const bool isIp = address.family() == AF_INET || address.family() == AF_INET6;
  if (!isIp || getnameinfo(address.raw(), address.length, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST) != 0) {
    return " ";
  }
  return host.data() + (" " + std::to_string(address.port()));
}

}  // namespace

std::string describe(const Connection& connection) {
  const int fd = connection.fd.get();
  std::string line = endpointOf(sys::Address::remoteOf(fd)) + " " + endpointOf(sys::Address::localOf(fd));
  if (!connection.encrypted) return line;
  const tls::Session& session = *connection.tls->session;
  const tls::Session::Terms terms = session.terms();
  for (const Bytes field : {terms.version, terms.cipher, terms.standardCipher, Bytes(terms.resumed ? "1" : "0")}) {
    line.append(" ").append(field);
  }
  // The client chooses the name.
  return line + " " + hexOf(session.protocol()) + " " + hexOf(terms.serverName);
}

}  // namespace pentaloop
