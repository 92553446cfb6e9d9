#include "codec/tls/ticket_keys.h"

#include <array>
#include <chrono>
#include <cstring>

#include "sys/error.h"

namespace pentaloop::tls {
namespace {

constexpr size_t kNameBytes = 16;

}  // namespace

bool TicketKeys::renew() {
  using std::chrono::milliseconds;
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  if (now < milliseconds(untilMs)) return false;
  PENTALOOP_ASSERT(secret.size() == kSecretBytes && periodMs > 0);
  auto* bytes = reinterpret_cast<Octet*>(secret.data());
  for (; now >= milliseconds(untilMs); untilMs += periodMs) {
    std::array<Octet, kSecretBytes> next{};
    if (!openssl.SHA512(bytes, kSecretBytes, next.data())) throw std::bad_alloc();
    std::memcpy(bytes, next.data(), kSecretBytes);
  }
  return true;
}

bool TicketKeys::installIn(SSL_CTX* context) const {
  // Their name stands in each ticket for anyone to read, so it must say nothing of the secret.
  std::array<char, kNameBytes + kSecretBytes> keys{};
  std::memcpy(keys.data(), &untilMs, sizeof untilMs);
  return secret.copy(keys.data() + kNameBytes, kSecretBytes) == kSecretBytes &&
         openssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_TLSEXT_TICKET_KEYS, keys.size(), keys.data());
}

}  // namespace pentaloop::tls
