#pragma once

#include "loop/dispatcher.h"

namespace pentaloop {

// Framed TCP. Each event of a connection is a job: Open, its messages, End at the peer's FIN, and Close.
class Tcp final : public Protocol {
 public:
  Tcp(Context& context, Connections& connections, Dispatcher& dispatcher, const Manifest& manifest);

  void onOpen(Connection& connection) override;
  void onRefused(Connection& connection) override;
  bool wantsInput(const Connection& connection) const override;
  void onInput(Connection& connection, Bytes& input) override;
  void onInputEnd(Connection& connection) override;
  void onFlushed(Connection& connection) override;
  Micros deadline(const Connection& connection) const override;
  void onTimeout(Connection& connection) override;
  void onStop(Connection& connection, bool forced) override;
  void onClose(Connection& connection) override;
  void onJobRecord(Job& job, const Record& record) override;
  void onConnectionRecord(Connection& connection, Worker& worker, const Record& record) override;
  void onReleased(Job& job, Fault fault) override;

 private:
  static Record eventOf(Kind kind, const Connection& connection);
  void announce(Connection& connection, Kind kind);
  bool takeMessage(Connection& connection, Bytes& input);
  void finish(Connection& connection, int error);
  void tellWaiters(Connection& connection, bool closed);
  static bool midMessage(const Connection& connection);

  Context& context_;
  Connections& connections_;
  Dispatcher& dispatcher_;
  const Framing framing_;
  const bool stateless_;
};

}  // namespace pentaloop
