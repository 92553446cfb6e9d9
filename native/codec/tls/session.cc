#include "codec/tls/session.h"

#include <utility>

#include "sys/error.h"

namespace pentaloop::tls {

const BIO_METHOD* Session::method() {
  static const BIO_METHOD* const shared = [] {
    BIO_METHOD* made = openssl.BIO_meth_new(openssl.BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "pentaloop");
    if (!made) throw std::bad_alloc();
    openssl.BIO_meth_set_read(made, onRead);
    openssl.BIO_meth_set_write(made, onWrite);
    openssl.BIO_meth_set_ctrl(made, [](BIO*, int command, long, void*) -> long { return command == BIO_CTRL_FLUSH; });
    return made;
  }();
  return shared;
}

int Session::onRead(BIO* bio, char* into, int size) {
  Bytes& received = static_cast<Session*>(openssl.BIO_get_data(bio))->received_;
  constexpr int kRetry = BIO_FLAGS_READ | BIO_FLAGS_SHOULD_RETRY;
  (received.empty() ? openssl.BIO_set_flags : openssl.BIO_clear_flags)(bio, kRetry);
  return received.empty() ? -1 : takeFront(received, size).copy(into, size);
}

// It takes everything, so OpenSSL never has to be called again with the same bytes.
int Session::onWrite(BIO* bio, const char* bytes, int size) noexcept {
  static_cast<Session*>(openssl.BIO_get_data(bio))->wire_->append(bytes, size);
  return size;
}

Session::Session(std::shared_ptr<const Context> context)
    : context_(std::move(context)), ssl_(openssl.SSL_new(context_->initial())) {
  BIO* bio = ssl_ ? openssl.BIO_new(method()) : nullptr;
  if (!bio) throw std::bad_alloc();
  openssl.BIO_set_data(bio, this);
  openssl.SSL_set_bio(ssl_.get(), bio, bio);
  (context_->isServer() ? openssl.SSL_set_accept_state : openssl.SSL_set_connect_state)(ssl_.get());
}

void Session::expect(const std::string& host) {
  X509_VERIFY_PARAM* checks = openssl.SSL_get0_param(ssl_.get());
  // RFC 6066 allows no address as a server name.
  if (openssl.X509_VERIFY_PARAM_set1_ip_asc(checks, host.c_str())) return;
  openssl.X509_VERIFY_PARAM_set_hostflags(checks, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  std::string name = host;
  // To OpenSSL, an empty name is no check, and a leading dot stands for any subdomain.
  if (host.empty() || host[0] == '.' || !openssl.X509_VERIFY_PARAM_set1_host(checks, host.data(), host.size()) ||
      !openssl.SSL_ctrl(ssl_.get(), SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, name.data())) {
    openssl.ERR_clear_error();
    throw Error("ERR_INVALID_OPTION", "The option tls.servername, or the host in its place, is no host name");
  }
}

void Session::prepare(Bytes received, std::string& wire) {
  received_ = received;
  wire_ = &wire;
  // An error that other code has left on this thread would pass for this session's.
  if (openssl.ERR_peek_error() != 0) openssl.ERR_clear_error();
}

void Session::noteStop(int result) {
  const int error = openssl.SSL_get_error(ssl_.get(), result);
  if (error == SSL_ERROR_WANT_READ) return;
  const bool orderly = error == SSL_ERROR_ZERO_RETURN;
  state_ = orderly && state_ == State::kOpen ? State::kPeerEnded : State::kFailed;
  reason_ = orderly ? "the peer has closed the session" : takeReason();
}

void Session::shake(Bytes& received, std::string& wire) {
  if (state_ != State::kShaking) return;
  prepare(received, wire);
  const int result = openssl.SSL_do_handshake(ssl_.get());
  if (result == 1) {
    state_ = State::kOpen;
  } else {
    noteStop(result);
  }
  received = received_;
}

size_t Session::decrypt(Bytes received, std::span<char> into, std::string& wire) {
  PENTALOOP_ASSERT(into.size() >= received.size() + kRecordBytes);
  prepare(received, wire);
  size_t size = 0;
  // OpenSSL's own read-ahead is off: it takes one record at a time, so it holds no whole one at the end.
  while (!received_.empty() && state_ == State::kOpen) {
    const int result = openssl.SSL_read(ssl_.get(), into.data() + size, into.size() - size);
    if (result > 0) {
      size += result;
    } else {
      noteStop(result);
    }
  }
  return size;
}

bool Session::encrypt(Bytes plain, std::string& wire) {
  if (state_ == State::kFailed) return false;
  wire_ = &wire;
  if (plain.empty() || openssl.SSL_write(ssl_.get(), plain.data(), plain.size()) > 0) return true;
  state_ = State::kFailed;
  reason_ = takeReason();
  return false;
}

void Session::end(std::string& wire) {
  if (state_ == State::kShaking || state_ == State::kFailed || std::exchange(ended_, true)) return;
  prepare({}, wire);
  if (openssl.SSL_shutdown(ssl_.get()) < 0) openssl.ERR_clear_error();
}

long Session::verdict() const {
  const bool verifies = openssl.SSL_get_verify_mode(ssl_.get()) != SSL_VERIFY_NONE;
  return verifies ? openssl.SSL_get_verify_result(ssl_.get()) : X509_V_OK;
}

Bytes Session::protocol() const {
  const Octet* name = nullptr;
  unsigned size = 0;
  openssl.SSL_get0_alpn_selected(ssl_.get(), &name, &size);
  return {reinterpret_cast<const char*>(name), size};
}

Session::Terms Session::terms() const {
  const SSL_CIPHER* cipher = openssl.SSL_get_current_cipher(ssl_.get());
  const char* serverName = openssl.SSL_get_servername(ssl_.get(), TLSEXT_NAMETYPE_host_name);
  return {.version = openssl.SSL_get_version(ssl_.get()),
          .cipher = openssl.SSL_CIPHER_get_name(cipher),
          .standardCipher = openssl.SSL_CIPHER_standard_name(cipher),
          .serverName = serverName ? serverName : "",
          .resumed = openssl.SSL_session_reused(ssl_.get()) != 0};
}

std::string Session::verifiedCertificate() const {
  const X509* certificate = openssl.SSL_get0_peer_certificate(ssl_.get());
  const int size = certificate && verdict() == X509_V_OK ? openssl.i2d_X509(certificate, nullptr) : 0;
  if (size <= 0) return {};
  std::string der(size, '\0');
  auto* at = reinterpret_cast<Octet*>(der.data());
  openssl.i2d_X509(certificate, &at);
  return der;
}

}  // namespace pentaloop::tls
