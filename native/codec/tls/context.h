// What the connections of one server, or of like-minded clients, share: certificates, trust and policy.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "codec/tls/openssl.h"
#include "codec/tls/ticket_keys.h"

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

// What a handshake may agree on. The lists are in OpenSSL's syntax, and an empty one leaves OpenSSL's own.
struct Policy {
  int minVersion = 0;  // as on the wire
  int maxVersion = 0;
  std::string ciphers;  // of TLS 1.2
  std::string suites;   // of TLS 1.3
  std::string groups;
  bool prefersOwnOrder = false;
};

struct Settings {
  bool server = false;
  std::vector<Identity> identities;  // the default first; a host may have one for each type of key
  std::vector<std::string> authorities;
  bool trustsOpenSslStore = false;  // as well
  bool asksPeer = false;            // for its certificate
  bool rejectsUnverified = false;
  Policy policy;
  std::string alpn;       // as on the wire: each name behind its length
  TicketKeys ticketKeys;  // a server's; whoever has the same resumes its sessions
};

class Context {
 public:
  // Throws Error.
  explicit Context(const Settings& settings);
  Context(const Context&) = delete;

  // For a new session. A server's is used by one thread at a time, since this renews its ticket keys.
  SSL_CTX* initial() const;
  bool isServer() const { return server_; }

 private:
  Owned<SSL_CTX> create(const Settings& settings);
  void configureServer(SSL_CTX* context);
  static int onServerName(SSL* ssl, int* alert, void* self);
  static int onAlpn(SSL* ssl, const Octet** chosen, Octet* size, const Octet* offer, unsigned offerSize, void* self);

  const bool server_;
  const std::string alpn_;
  mutable TicketKeys ticketKeys_;
  Owned<SSL_CTX> initial_;
  std::unordered_map<std::string, Owned<SSL_CTX>> byHost_;
};

}  // namespace pentaloop::tls
