// Gives a connection's bytes to the program as they come, and sends what the program writes as it is. Nothing waits
// for the end of a turn: under Node, a reply is on the wire before the handler's next line runs, and so it is here.
#pragma once

#include <vector>

#include "run/socket_loop.h"

namespace pentaloop::run {

class Passthrough final : public Carrier {
 public:
  enum class Event : uint8_t { kAccepted, kSecured, kData, kEnded, kDrained, kClosed };

  // Names a connection by its slot, from kAccepted until kClosed. It may call back from any event.
  class Owner {
   public:
    virtual ~Owner() = default;
    // With kClosed, `bytes` says why a TLS handshake has failed, and `error` is 0 or -errno.
    virtual void onEvent(Event event, uint32_t slot, Bytes bytes, int error) = 0;
  };

  Passthrough(SocketLoop& loop, Owner& owner) : connections_(loop.connections()), owner_(owner) {}

  // Sends all of `first`, and consumes from `rest` for as long as the socket takes it. Returns 0 if all has gone,
  // -EAGAIN if kDrained will follow, or another -errno.
  int send(uint32_t slot, Bytes first, Bytes& rest);
  void setReading(uint32_t slot, bool reading);
  // Null once it has closed.
  Connection* find(uint32_t slot) const { return slot < states_.size() ? states_[slot].connection : nullptr; }

  void onAccept(Connection& connection) override;
  void onOpen(Connection& connection) override;
  void onRefused(Connection& connection) override { connections_.drop(connection, 0); }
  bool wantsInput(const Connection& connection) const override;
  void onInput(Connection& connection, Bytes& input) override;
  void onInputEnd(Connection& connection) override { tell(Event::kEnded, connection); }
  void onFlushed(Connection& connection) override;
  Micros deadline(const Connection&) const override { return kNever; }
  void onTimeout(Connection&) override {}
  void onClose(Connection& connection) override;

 private:
  struct State {
    Connection* connection = nullptr;
    bool reading = false;
    bool awaitsDrain = false;
  };

  void tell(Event event, const Connection& connection, Bytes bytes = {}) {
    owner_.onEvent(event, connection.id.slot, bytes, connection.error);
  }

  Connections& connections_;
  Owner& owner_;
  std::vector<State> states_;  // by slot
};

}  // namespace pentaloop::run
