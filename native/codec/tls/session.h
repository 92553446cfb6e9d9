// One connection's TLS, as a codec: it does no IO. Its owner reads and writes many records with one system call.
#pragma once

#include <span>

#include "codec/tls/context.h"
#include "memory/bytes.h"

namespace pentaloop::tls {

inline constexpr size_t kRecordBytes = 16 * 1024;  // of plaintext, at most

// Each call consumes from the front of `received`, and appends what has to be sent to `wire`.
class Session {
 public:
  enum class State : uint8_t { kShaking, kOpen, kPeerEnded, kFailed };

  // Throws std::bad_alloc.
  explicit Session(std::shared_ptr<const Context> context);
  Session(const Session&) = delete;

  // For a client, before the handshake: the name or address that the certificate must be for. Throws Error.
  void expect(const std::string& host);

  // Leaves in `received` only what follows the handshake, or a failure.
  void shake(Bytes& received, std::string& wire);
  // `into` must be longer than `received` by a record, as an earlier call may have brought most of one. So all is
  // decrypted at once, and no plaintext is left to wait where the poller cannot see it. Returns its size.
  size_t decrypt(Bytes received, std::span<char> into, std::string& wire);
  // False if the session has failed.
  bool encrypt(Bytes plain, std::string& wire);
  // Says close_notify, once.
  void end(std::string& wire);

  State state() const { return state_; }
  bool midRecord() const { return openssl.SSL_has_pending(ssl_.get()) != 0; }
  // After a failure: why, and the X509_V_ERR_ number if the peer's certificate was the cause.
  const char* reason() const { return reason_; }
  long verdict() const;

  // After the handshake. Each is empty if there is none.
  Bytes protocol() const;
  std::string verifiedCertificate() const;
  struct Terms {
    Bytes version;
    Bytes cipher;
    Bytes standardCipher;
    Bytes serverName;
    bool resumed;
  };
  Terms terms() const;

 private:
  static const BIO_METHOD* method();
  static int onRead(BIO* bio, char* into, int size);
  static int onWrite(BIO* bio, const char* bytes, int size) noexcept;
  void prepare(Bytes received, std::string& wire);
  void noteStop(int result);

  std::shared_ptr<const Context> context_;  // its callbacks must outlast a reload
  Owned<SSL> ssl_;
  Bytes received_;  // these two hold only during a call
  std::string* wire_ = nullptr;
  const char* reason_ = "";
  State state_ = State::kShaking;
  bool ended_ = false;
};

}  // namespace pentaloop::tls
