#pragma once

#include <functional>

#include "net/connections.h"
#include "net/tls_link.h"

namespace pentaloop {

// Has a connection until its handshake is done, and then opens it under `next`. Until then the transport is plain
// and the records are this protocol's input and output, so another protocol can come before it.
class TlsHandshake final : public Protocol {
 public:
  TlsHandshake(Context& context, Connections& connections, Protocol& next)
      : context_(context), connections_(connections), next_(next) {}

  // For handshakes that begin from now on.
  void present(std::shared_ptr<const tls::Context> credentials) { credentials_ = std::move(credentials); }
  void beginTurn();
  bool hasWaiting() const { return !waiting_.empty(); }

  // Hears of each connection that closes before its handshake is done.
  std::function<void(Connection&)> onFailed;
  // A reset frees the socket at once. node:tls closes it plainly, and its clients may not expect an error.
  bool resetsOnTimeout = true;

  void onOpen(Connection& connection) override;
  // To say why would take a handshake, which is what a full server has no time for.
  void onRefused(Connection& connection) override { connections_.drop(connection, 0); }
  bool wantsInput(const Connection& connection) const override;
  void onInput(Connection& connection, Bytes& input) override;
  void onInputEnd(Connection& connection) override { connections_.drop(connection, 0); }
  Awaited awaits(const Connection&) const override { return Awaited::kHandshake; }
  Micros deadline(const Connection& connection) const override;
  void onTimeout(Connection& connection) override;
  void onClose(Connection& connection) override;

 private:
  bool takeStep(TlsLink& link);
  bool begin(Connection& connection, Bytes input);
  void complete(Connection& connection, Bytes& input);

  Context& context_;
  Connections& connections_;
  Protocol& next_;
  std::shared_ptr<const tls::Context> credentials_;
  std::string wire_;
  List<TlsLink, &TlsLink::inWaiting> waiting_;
  int stepsLeft_ = 0;  // in this turn
};

}  // namespace pentaloop
