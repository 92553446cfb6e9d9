// What the connections of one server, or of like-minded clients, share: certificates, trust and policy.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "tls/openssl.h"

namespace pentaloop::tls {

// Of the chain that a client presents.
inline constexpr long kMaxClientChainBytes = 32 * 1024;

// Keys and certificates are DER.
struct Identity {
  std::string option;  // for errors
  std::string host;    // in lower case, perhaps with `*.` first; empty for the default
  std::string key;
  std::vector<std::string> chain;  // its own certificate first; empty for a client that has none
};

struct Settings {
  bool server = false;
  std::vector<Identity> identities;  // the default first; a host may have one for each type of key
  std::vector<std::string> authorities;
  bool trustsOpenSslStore = false;  // as well
  bool asksPeer = false;            // for its certificate
  bool rejectsUnverified = false;
  bool allowsTls12 = true;
  std::string alpn;        // as on the wire: each name behind its length
  std::string ticketKeys;  // a server's; whoever has the same resumes its sessions
};

class Context {
 public:
  // Throws Error.
  explicit Context(const Settings& settings);
  Context(const Context&) = delete;

  SSL_CTX* initial() const { return initial_.get(); }
  bool isServer() const { return server_; }

 private:
  Owned<SSL_CTX> create(const Settings& settings);
  void configureServer(SSL_CTX* context, const Settings& settings);
  static int onServerName(SSL* ssl, int* alert, void* self);
  static int onAlpn(SSL* ssl, const Octet** chosen, Octet* size, const Octet* offer, unsigned offerSize, void* self);

  const bool server_;
  const std::string alpn_;
  Owned<SSL_CTX> initial_;
  std::unordered_map<std::string, Owned<SSL_CTX>> byHost_;
};

}  // namespace pentaloop::tls
