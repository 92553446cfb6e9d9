// The part of OpenSSL that is used, found in the running program. Node-API does not promise it, and linking to
// it would keep the addon from loading where it is missing. So it is declared here, and needs no headers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

namespace pentaloop::tls {

struct BIO;
struct BIO_METHOD;
struct EVP_PKEY;
struct SSL;
struct SSL_CIPHER;
struct SSL_CTX;
struct SSL_METHOD;
struct X509;
struct X509_STORE;
struct X509_STORE_CTX;
struct X509_VERIFY_PARAM;

using Octet = unsigned char;
using AlpnCallback = int (*)(SSL*, const Octet**, Octet*, const Octet*, unsigned, void*);

// clang-format off
#define PENTALOOP_OPENSSL_FUNCTIONS(F) \
  F(void, BIO_clear_flags, BIO*, int) \
  F(void*, BIO_get_data, BIO*) \
  F(int, BIO_get_new_index) \
  F(BIO_METHOD*, BIO_meth_new, int, const char*) \
  F(int, BIO_meth_set_ctrl, BIO_METHOD*, long (*)(BIO*, int, long, void*)) \
  F(int, BIO_meth_set_read, BIO_METHOD*, int (*)(BIO*, char*, int)) \
  F(int, BIO_meth_set_write, BIO_METHOD*, int (*)(BIO*, const char*, int)) \
  F(BIO*, BIO_new, const BIO_METHOD*) \
  F(void, BIO_set_data, BIO*, void*) \
  F(void, BIO_set_flags, BIO*, int) \
  F(void, ERR_clear_error) \
  F(unsigned long, ERR_peek_error) \
  F(const char*, ERR_reason_error_string, unsigned long) \
  F(void, EVP_PKEY_free, EVP_PKEY*) \
  F(Octet*, SHA512, const Octet*, size_t, Octet*) \
  F(const char*, SSL_CIPHER_get_name, const SSL_CIPHER*) \
  F(const char*, SSL_CIPHER_standard_name, const SSL_CIPHER*) \
  F(int, SSL_CTX_add_client_CA, SSL_CTX*, X509*) \
  F(long, SSL_CTX_callback_ctrl, SSL_CTX*, int, void (*)()) \
  F(long, SSL_CTX_ctrl, SSL_CTX*, int, long, void*) \
  F(void, SSL_CTX_free, SSL_CTX*) \
  F(X509_STORE*, SSL_CTX_get_cert_store, const SSL_CTX*) \
  F(SSL_CTX*, SSL_CTX_new, const SSL_METHOD*) \
  F(int, SSL_CTX_set_alpn_protos, SSL_CTX*, const Octet*, unsigned) \
  F(void, SSL_CTX_set_alpn_select_cb, SSL_CTX*, AlpnCallback, void*) \
  F(int, SSL_CTX_set_cipher_list, SSL_CTX*, const char*) \
  F(int, SSL_CTX_set_ciphersuites, SSL_CTX*, const char*) \
  F(int, SSL_CTX_set_default_verify_paths, SSL_CTX*) \
  F(uint64_t, SSL_CTX_set_options, SSL_CTX*, uint64_t) \
  F(int, SSL_CTX_set_session_id_context, SSL_CTX*, const Octet*, unsigned) \
  F(void, SSL_CTX_set_verify, SSL_CTX*, int, int (*)(int, X509_STORE_CTX*)) \
  F(int, SSL_CTX_use_PrivateKey, SSL_CTX*, EVP_PKEY*) \
  F(int, SSL_CTX_use_certificate, SSL_CTX*, X509*) \
  F(long, SSL_ctrl, SSL*, int, long, void*) \
  F(int, SSL_do_handshake, SSL*) \
  F(void, SSL_free, SSL*) \
  F(void, SSL_get0_alpn_selected, const SSL*, const Octet**, unsigned*) \
  F(X509_VERIFY_PARAM*, SSL_get0_param, SSL*) \
  F(X509*, SSL_get0_peer_certificate, const SSL*) \
  F(const SSL_CIPHER*, SSL_get_current_cipher, const SSL*) \
  F(int, SSL_get_error, const SSL*, int) \
  F(const char*, SSL_get_servername, const SSL*, int) \
  F(int, SSL_get_verify_mode, const SSL*) \
  F(long, SSL_get_verify_result, const SSL*) \
  F(const char*, SSL_get_version, const SSL*) \
  F(int, SSL_has_pending, const SSL*) \
  F(SSL*, SSL_new, SSL_CTX*) \
  F(int, SSL_read, SSL*, void*, int) \
  F(int, SSL_session_reused, const SSL*) \
  F(SSL_CTX*, SSL_set_SSL_CTX, SSL*, SSL_CTX*) \
  F(void, SSL_set_accept_state, SSL*) \
  F(void, SSL_set_bio, SSL*, BIO*, BIO*) \
  F(void, SSL_set_connect_state, SSL*) \
  F(int, SSL_shutdown, SSL*) \
  F(int, SSL_write, SSL*, const void*, int) \
  F(const SSL_METHOD*, TLS_method) \
  F(int, X509_STORE_add_cert, X509_STORE*, X509*) \
  F(int, X509_VERIFY_PARAM_set1_host, X509_VERIFY_PARAM*, const char*, size_t) \
  F(int, X509_VERIFY_PARAM_set1_ip_asc, X509_VERIFY_PARAM*, const char*) \
  F(void, X509_VERIFY_PARAM_set_hostflags, X509_VERIFY_PARAM*, unsigned) \
  F(void, X509_free, X509*) \
  F(const char*, X509_verify_cert_error_string, long) \
  F(EVP_PKEY*, d2i_AutoPrivateKey, EVP_PKEY**, const Octet**, long) \
  F(X509*, d2i_X509, X509**, const Octet**, long) \
  F(X509*, d2i_X509_AUX, X509**, const Octet**, long) \
  F(int, i2d_X509, const X509*, Octet**)
// clang-format on

struct Functions {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are types and names
#define PENTALOOP_DECLARE(Result, name, ...) Result (*name)(__VA_ARGS__);
  PENTALOOP_OPENSSL_FUNCTIONS(PENTALOOP_DECLARE)
#undef PENTALOOP_DECLARE
};

// Filled in by loadOpenSsl().
extern Functions openssl;

// Its macros, whose values hold for a whole major version.
inline constexpr int BIO_CTRL_FLUSH = 11;
inline constexpr int BIO_FLAGS_READ = 0x01;
inline constexpr int BIO_FLAGS_SHOULD_RETRY = 0x08;
inline constexpr int BIO_TYPE_SOURCE_SINK = 0x0400;
inline constexpr int SSL_CTRL_MODE = 33;
inline constexpr int SSL_CTRL_SET_SESS_CACHE_MODE = 44;
inline constexpr int SSL_CTRL_SET_MAX_CERT_LIST = 51;
inline constexpr int SSL_CTRL_SET_TLSEXT_SERVERNAME_CB = 53;
inline constexpr int SSL_CTRL_SET_TLSEXT_SERVERNAME_ARG = 54;
inline constexpr int SSL_CTRL_SET_TLSEXT_HOSTNAME = 55;
inline constexpr int SSL_CTRL_SET_TLSEXT_TICKET_KEYS = 59;
inline constexpr int SSL_CTRL_CHAIN_CERT = 89;
inline constexpr int SSL_CTRL_SET_GROUPS_LIST = 92;
inline constexpr int SSL_CTRL_SET_MIN_PROTO_VERSION = 123;
inline constexpr int SSL_CTRL_SET_MAX_PROTO_VERSION = 124;
inline constexpr int SSL_ERROR_WANT_READ = 2;
inline constexpr int SSL_ERROR_ZERO_RETURN = 6;
inline constexpr long SSL_MODE_NO_AUTO_CHAIN = 0x08;
inline constexpr long SSL_MODE_RELEASE_BUFFERS = 0x10;
inline constexpr uint64_t SSL_OP_CIPHER_SERVER_PREFERENCE = uint64_t{1} << 22;
inline constexpr uint64_t SSL_OP_NO_RENEGOTIATION = uint64_t{1} << 30;
inline constexpr long SSL_SESS_CACHE_OFF = 0;
inline constexpr int SSL_TLSEXT_ERR_OK = 0;
inline constexpr int SSL_TLSEXT_ERR_ALERT_FATAL = 2;
inline constexpr int SSL_VERIFY_NONE = 0;
inline constexpr int SSL_VERIFY_PEER = 1;
inline constexpr int SSL_VERIFY_FAIL_IF_NO_PEER_CERT = 2;
inline constexpr int TLSEXT_NAMETYPE_host_name = 0;
inline constexpr unsigned X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS = 0x4;
inline constexpr long X509_V_OK = 0;

struct Free {
  void operator()(EVP_PKEY* key) const { openssl.EVP_PKEY_free(key); }
  void operator()(SSL* ssl) const { openssl.SSL_free(ssl); }
  void operator()(SSL_CTX* context) const { openssl.SSL_CTX_free(context); }
  void operator()(X509* certificate) const { openssl.X509_free(certificate); }
};
template <typename T>
using Owned = std::unique_ptr<T, Free>;

// With the `code` that JavaScript is to see.
class Error : public std::runtime_error {
 public:
  Error(const char* code, const std::string& message) : std::runtime_error(message), code_(code) {}
  const char* code() const { return code_; }

 private:
  const char* code_;
};

using Lookup = void* (*)(const char* name);
// Throws ERR_TLS_UNAVAILABLE unless `lookup` finds all the functions, and they are of version 3 or 4.
Functions findFunctions(Lookup lookup);
// The same for the running program, once for all threads.
void loadOpenSsl();

// Why the last call failed. It empties this thread's queue of errors, which Node reads too.
const char* takeReason();

}  // namespace pentaloop::tls
