#include "codec/tls/context.h"

#include "memory/bytes.h"

namespace pentaloop::tls {
namespace {

// Without one, OpenSSL refuses to resume a session that has a client certificate.
constexpr Bytes kSessionContext = "pentaloop";

const Octet* octetsOf(Bytes bytes) { return reinterpret_cast<const Octet*>(bytes.data()); }

void require(bool succeeded, const std::string& option) {
  if (!succeeded) throw Error("ERR_INVALID_OPTION", "OpenSSL refuses the option " + option + ": " + takeReason());
}

template <typename T>
Owned<T> decode(T* (*decoder)(T**, const Octet**, long), Bytes der, const std::string& option) {
  const Octet* at = octetsOf(der);
  Owned<T> decoded(decoder(nullptr, &at, der.size()));
  require(decoded != nullptr, option);
  return decoded;
}

void present(SSL_CTX* context, const Identity& identity) {
  if (identity.chain.empty()) return;
  const std::string& option = identity.option;
  for (const std::string& der : identity.chain) {
    const Owned<X509> certificate = decode(openssl.d2i_X509, der, option);
    const bool own = &der == &identity.chain.front();
    require(own ? openssl.SSL_CTX_use_certificate(context, certificate.get())
                : openssl.SSL_CTX_ctrl(context, SSL_CTRL_CHAIN_CERT, 1, certificate.get()),
            option);
  }
  const Owned<EVP_PKEY> key = decode(openssl.d2i_AutoPrivateKey, identity.key, option);
  require(openssl.SSL_CTX_use_PrivateKey(context, key.get()), option);
}

void trust(SSL_CTX* context, const Settings& settings) {
  for (const std::string& der : settings.authorities) {
    // A TRUSTED CERTIFICATE goes on to say what it is trusted for.
    const Owned<X509> authority = decode(openssl.d2i_X509_AUX, der, "tls.ca");
    require(openssl.X509_STORE_add_cert(openssl.SSL_CTX_get_cert_store(context), authority.get()), "tls.ca");
    if (settings.server) require(openssl.SSL_CTX_add_client_CA(context, authority.get()), "tls.ca");
  }
  if (settings.trustsOpenSslStore) require(openssl.SSL_CTX_set_default_verify_paths(context), "tls");
  if (!settings.asksPeer) return;
  if (settings.rejectsUnverified) {
    openssl.SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  } else if (settings.server) {
    // The session still records the verdict.
    openssl.SSL_CTX_set_verify(context, SSL_VERIFY_PEER, [](int, X509_STORE_CTX*) { return 1; });
  }
}

// These are the calls that node:tls makes, so what they leave of an OpenSSL config is the same too.
void narrow(SSL_CTX* context, const Policy& policy) {
  require(openssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, policy.minVersion, nullptr), "tls.minVersion");
  require(openssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_MAX_PROTO_VERSION, policy.maxVersion, nullptr),
          "tls.DEFAULT_MAX_VERSION");
  require(policy.suites.empty() || openssl.SSL_CTX_set_ciphersuites(context, policy.suites.c_str()),
          "tls.DEFAULT_CIPHERS");
  require(policy.ciphers.empty() || openssl.SSL_CTX_set_cipher_list(context, policy.ciphers.c_str()),
          "tls.DEFAULT_CIPHERS");
  std::string groups = policy.groups;
  require(groups.empty() || openssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_GROUPS_LIST, 0, groups.data()),
          "tls.DEFAULT_ECDH_CURVE");
  if (policy.prefersOwnOrder) openssl.SSL_CTX_set_options(context, SSL_OP_CIPHER_SERVER_PREFERENCE);
}

Bytes takeProtocol(Bytes& list) { return takeFront(list, static_cast<Octet>(takeFront(list, 1)[0])); }

}  // namespace

Context::Context(const Settings& settings)
    : server_(settings.server), alpn_(settings.alpn), ticketKeys_(settings.ticketKeys) {
  loadOpenSsl();
  openssl.ERR_clear_error();
  for (const Identity& identity : settings.identities) {
    Owned<SSL_CTX>& context = identity.host.empty() ? initial_ : byHost_[identity.host];
    if (!context) context = create(settings);
    present(context.get(), identity);
  }
  // Whichever host a client asks for, OpenSSL seals its ticket with the keys of the context that it began with.
  if (server_) require(ticketKeys_.installIn(initial_.get()), "tls");
  // Decoding a key leaves errors from the formats that it was not.
  openssl.ERR_clear_error();
}

SSL_CTX* Context::initial() const {
  if (server_ && ticketKeys_.renew() && !ticketKeys_.installIn(initial_.get())) throw std::bad_alloc();
  return initial_.get();
}

Owned<SSL_CTX> Context::create(const Settings& settings) {
  Owned<SSL_CTX> owned(openssl.SSL_CTX_new(openssl.TLS_method()));
  SSL_CTX* context = owned.get();
  require(context != nullptr, "tls");
  narrow(context, settings.policy);
  openssl.SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
  // Without the second, each handshake would look for a chain among the authorities.
  openssl.SSL_CTX_ctrl(context, SSL_CTRL_MODE, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN, nullptr);
  // Sessions travel in tickets, so that no worker has to know of another's.
  openssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_SESS_CACHE_MODE, SSL_SESS_CACHE_OFF, nullptr);
  trust(context, settings);
  if (server_) {
    configureServer(context);
  } else if (!alpn_.empty()) {
    require(openssl.SSL_CTX_set_alpn_protos(context, octetsOf(alpn_), alpn_.size()) == 0, "tls.alpn");
  }
  return owned;
}

void Context::configureServer(SSL_CTX* context) {
  require(openssl.SSL_CTX_set_session_id_context(context, octetsOf(kSessionContext), kSessionContext.size()), "tls");
  openssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_MAX_CERT_LIST, kMaxClientChainBytes, nullptr);
  openssl.SSL_CTX_callback_ctrl(context, SSL_CTRL_SET_TLSEXT_SERVERNAME_CB, reinterpret_cast<void (*)()>(onServerName));
  openssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_TLSEXT_SERVERNAME_ARG, 0, this);
  if (!alpn_.empty()) openssl.SSL_CTX_set_alpn_select_cb(context, onAlpn, this);
}

int Context::onServerName(SSL* ssl, int*, void* self) {
  const auto& byHost = static_cast<const Context*>(self)->byHost_;
  const char* name = openssl.SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);
  if (!name || byHost.empty()) return SSL_TLSEXT_ERR_OK;
  std::string host = name;
  for (char& c : host) c = c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
  auto found = byHost.find(host);
  const size_t dot = host.find('.');
  if (found == byHost.end() && dot != std::string::npos) found = byHost.find('*' + host.substr(dot));
  const bool failed = found != byHost.end() && !openssl.SSL_set_SSL_CTX(ssl, found->second.get());
  return failed ? SSL_TLSEXT_ERR_ALERT_FATAL : SSL_TLSEXT_ERR_OK;
}

// The server's order decides. With nothing in common the handshake fails, as RFC 7301 asks.
int Context::onAlpn(SSL*, const Octet** chosen, Octet* size, const Octet* offer, unsigned offerSize, void* self) {
  for (Bytes ours = static_cast<const Context*>(self)->alpn_; !ours.empty();) {
    const Bytes protocol = takeProtocol(ours);
    for (Bytes theirs(reinterpret_cast<const char*>(offer), offerSize); !theirs.empty();) {
      if (takeProtocol(theirs) != protocol) continue;
      *chosen = octetsOf(protocol);
      *size = protocol.size();
      return SSL_TLSEXT_ERR_OK;
    }
  }
  return SSL_TLSEXT_ERR_ALERT_FATAL;
}

}  // namespace pentaloop::tls
