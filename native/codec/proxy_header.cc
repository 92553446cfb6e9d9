#include "codec/proxy_header.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

namespace pentaloop::proxy {
namespace {

using Status = Header::Status;

constexpr Bytes kTextStart = "PROXY ";
constexpr size_t kMaxTextBytes = 107;
constexpr Bytes kBinaryStart("\r\n\r\n\0\r\nQUIT\n", 12);
constexpr size_t kFixedBytes = 16;

constexpr Header kIncomplete{};
constexpr Header kInvalid{Status::kInvalid, 0, {}};

bool canStartWith(Bytes input, Bytes start) { return start.starts_with(input.substr(0, start.size())); }

// An IPv4 client of a dual-stack proxy comes out as plain IPv4, as it does without a proxy.
sys::Peer peerOf(Bytes address, uint16_t port) {
  constexpr Bytes kMapped("\0\0\0\0\0\0\0\0\0\0\xff\xff", 12);
  if (address.starts_with(kMapped)) address.remove_prefix(kMapped.size());
  sys::Peer peer{};
  std::memcpy(peer.address, address.data(), address.size());
  peer.port[0] = port >> 8;
  peer.port[1] = port & 0xff;
  peer.version = address.size() == 4 ? 4 : 6;
  return peer;
}

Bytes takeWord(Bytes& line) {
  const Bytes word = line.substr(0, line.find(' '));
  line.remove_prefix(std::min(word.size() + 1, line.size()));
  return word;
}

// Leading zeros are forbidden, as they could be taken for octal.
template <typename Number>
bool readDecimal(Bytes word, Number& value) {
  const char* first = std::to_address(word.begin());
  const auto [end, error] = std::from_chars(first, first + word.size(), value);
  return error == std::errc() && end == first + word.size() && (word[0] != '0' || word.size() == 1);
}

// Not inet_pton, which takes leading zeros on some systems.
bool readIpv4(Bytes word, char* address) {
  for (int i = 0; i < 4; i++) {
    const size_t end = i < 3 ? word.find('.') : word.size();
    uint8_t part = 0;
    if (end == Bytes::npos || !readDecimal(word.substr(0, end), part)) return false;
    address[i] = static_cast<char>(part);
    word.remove_prefix(std::min(end + 1, word.size()));
  }
  return true;
}

bool readIpv6(Bytes word, char* address) {
  if (word.find_first_not_of("0123456789abcdefABCDEF:.") != Bytes::npos) return false;
  std::array<char, kMaxTextBytes + 1> text{};
  word.copy(text.data(), kMaxTextBytes);
  return inet_pton(AF_INET6, text.data(), address) == 1;
}

Header parseText(Bytes input) {
  const size_t end = input.substr(0, kMaxTextBytes - 1).find_first_of("\r\n");
  if (end == Bytes::npos) return input.size() < kMaxTextBytes - 1 ? kIncomplete : kInvalid;
  if (!canStartWith(input.substr(end), "\r\n")) return kInvalid;
  if (input.size() < end + 2) return kIncomplete;

  Bytes line = input.substr(kTextStart.size(), end - kTextStart.size());
  const Bytes family = takeWord(line);
  if (family == "UNKNOWN") return {Status::kComplete, end + 2, {}};
  if (family != "TCP4" && family != "TCP6") return kInvalid;
  const bool ipv4 = family == "TCP4";
  const auto readAddress = ipv4 ? readIpv4 : readIpv6;
  std::array<char, 16> source{};
  std::array<char, 16> destination{};
  uint16_t sourcePort = 0;
  uint16_t destinationPort = 0;
  const bool valid = readAddress(takeWord(line), source.data()) && readAddress(takeWord(line), destination.data()) &&
                     readDecimal(takeWord(line), sourcePort) && readDecimal(line, destinationPort);
  if (!valid) return kInvalid;
  return {Status::kComplete, end + 2, peerOf({source.data(), ipv4 ? 4 : source.size()}, sourcePort)};
}

uint16_t readUint16(Bytes bytes, size_t at) {
  return static_cast<uint8_t>(bytes[at]) << 8 | static_cast<uint8_t>(bytes[at + 1]);
}

Header parseBinary(Bytes input) {
  constexpr uint8_t kLocal = 0x20;
  constexpr uint8_t kProxied = 0x21;
  constexpr std::array<size_t, 4> kAddressBlockBytes{0, 12, 36, 216};  // unspecified, IPv4, IPv6, Unix
  constexpr int kLastTransport = 2;                                    // unspecified, stream, datagram

  if (input.size() < kFixedBytes) return kIncomplete;
  const auto command = static_cast<uint8_t>(input[12]);
  const size_t family = static_cast<uint8_t>(input[13]) >> 4;
  const int transport = input[13] & 0xf;
  const size_t size = kFixedBytes + readUint16(input, 14);
  if ((command != kLocal && command != kProxied) || size > kMaxHeaderBytes) return kInvalid;
  // Of a local connection, everything but the length is to be ignored.
  if (command == kProxied && (family >= kAddressBlockBytes.size() || transport > kLastTransport ||
                              size < kFixedBytes + kAddressBlockBytes[family])) {
    return kInvalid;
  }
  if (input.size() < size) return kIncomplete;
  if (command == kLocal || transport == 0 || (family != 1 && family != 2)) return {Status::kComplete, size, {}};
  const size_t addressBytes = family == 1 ? 4 : 16;
  const uint16_t port = readUint16(input, kFixedBytes + 2 * addressBytes);
  return {Status::kComplete, size, peerOf(input.substr(kFixedBytes, addressBytes), port)};
}

}  // namespace

Header parseHeader(Bytes input) {
  if (canStartWith(input, kTextStart)) return parseText(input);
  return canStartWith(input, kBinaryStart) ? parseBinary(input) : kInvalid;
}

}  // namespace pentaloop::proxy
