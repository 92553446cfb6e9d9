#pragma once

#include "messaging/duplex.h"
#include "messaging/topics.h"

namespace pentaloop {

// WebSocket (RFC 6455), for a connection that Http1 has upgraded. It stays with the worker that accepted it.
//
// However it is closed, the End job tells the worker the code. That job also holds the close frame, which goes out
// once the messages before it have been handled. Then comes a FIN, and the peer's answer is not looked at.
class WebSocket final : public Duplex {
 public:
  WebSocket(Context& context, Connections& connections, Dispatcher& dispatcher, const BusDescriptors& bus);

  // Takes over the connection of a request, whose worker then gets `ticket` back with Open.
  void adopt(Job& request, uint32_t ticket, bool mayDeflate);
  Topics& topics() { return topics_; }

  // No connection starts here.
  void onOpen(Connection&) override {}
  void onRefused(Connection&) override {}
  void onInputEnd(Connection& connection) override;
  void onFlushed(Connection& connection) override;
  Micros deadline(const Connection& connection) const override;
  void onTimeout(Connection& connection) override;
  void onStop(Connection& connection, bool forced) override;
  void onWorkerLost(Connection& connection) override;
  void onClose(Connection& connection) override;
  void onConnectionRecord(Connection& connection, Worker& worker, const Record& record) override;
  void onReleased(Job& job, Fault fault) override;

 private:
  bool takeMessage(Connection& connection, Bytes& input) override;
  void sendControl(Connection& connection, websocket::Opcode opcode, Bytes payload);
  void sendMessage(Connection& connection, Worker& worker, const Record& record);
  void beginClose(Connection& connection, uint16_t code, Bytes reason = {});
  void closeNow(Connection& connection, uint16_t code, Bytes reason = {});
  void sendClose(Connection& connection);
  Micros answerDeadline(const Connection& connection) const;
  Micros pingDeadline(const Connection& connection) const;

  Topics topics_;
  sys::Mapping unmasked_{Connections::kMaxInputBytes};
};

}  // namespace pentaloop
