#pragma once

#include "messaging/duplex.h"

namespace pentaloop {

// Framed TCP. End is the peer's FIN.
class Tcp final : public Duplex {
 public:
  Tcp(Context& context, Connections& connections, Dispatcher& dispatcher, const Manifest& manifest);

  void onOpen(Connection& connection) override;
  void onRefused(Connection& connection) override;
  void onInputEnd(Connection& connection) override;
  void onFlushed(Connection& connection) override;
  Micros deadline(const Connection& connection) const override;
  void onTimeout(Connection& connection) override;
  void onStop(Connection& connection, bool forced) override;
  void onWorkerLost(Connection& connection) override;
  void onJobRecord(Job& job, const Record& record) override;
  void onConnectionRecord(Connection& connection, Worker& worker, const Record& record) override;
  void onReleased(Job& job, Fault fault) override;

  bool outlastsClose = false;  // see TakeOver

 private:
  bool takeMessage(Connection& connection, Bytes& input) override;
  void finish(Connection& connection, int error);

  const Framing framing_;
  const bool stateless_;
  const Micros idleTimeout_;  // none for connections that a node:http server has taken over
};

}  // namespace pentaloop
