// Gives a connection's bytes to the program as they come, and sends what the program writes as it is. Nothing waits
// for the end of a turn: under Node, a reply is on the wire before the handler's next line runs, and so it is here.
#pragma once

#include <vector>

#include "net/connections.h"
#include "run/ledger.h"

namespace pentaloop::run {

class Passthrough final : public Protocol {
 public:
  enum class Event : uint8_t { kAccepted, kSecured, kData, kEnded, kDrained, kClosed };

  // Names a connection by its slot, from kAccepted until kClosed. It may call back from any event.
  class Owner {
   public:
    virtual ~Owner() = default;
    // With kClosed, `bytes` says why a TLS handshake has failed, and `error` is 0 or -errno.
    virtual void onEvent(Event event, uint32_t slot, Bytes bytes, int error) = 0;
  };

  // Plain connections are entered in `ledger`, unless that is null. A TLS session could not go on in another process.
  Passthrough(Connections& connections, Owner& owner, Ledger* ledger)
      : connections_(connections), owner_(owner), ledger_(ledger) {}

  // Sends all of `first`, and consumes from `rest` for as long as the socket takes it. Returns 0 if all has gone,
  // -EAGAIN if kDrained will follow, or another -errno.
  int send(uint32_t slot, Bytes first, Bytes& rest);
  void setReading(uint32_t slot, bool reading);
  // Sends a FIN behind the output, which must have gone, and goes on reading.
  void end(Connection& connection);
  void drop(Connection& connection, bool resets);
  // Closes it here, and returns a duplicate of its socket.
  sys::Fd release(Connection& connection);
  // Null once it has closed.
  Connection* find(uint32_t slot) const { return slot < states_.size() ? states_[slot].connection : nullptr; }

  // From now on, a connection that could be handed on reads no further request.
  void stopReading() { leaving_ = true; }
  // True if it was idle, and is now the supervisor's. It only remains to be closed here.
  bool handOn(Connection& connection);

  // For a plain connection this follows onOpen(). onClose() comes even if onOpen() never has.
  void onAccept(Connection& connection);
  // The descriptor whose bytes may have left the kernel without being in the ledger yet, or 0.
  void noteReading(int fd) const {
    if (ledger_) ledger_->setReading(fd);
  }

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

  struct Entered {
    int fd = -1;  // while it is in the ledger
    Exchanges exchanges{};
  };

  Entered* enteredOf(const Connection& connection) const {
    const uint32_t slot = connection.id.slot;
    return slot < entered_.size() && entered_[slot].fd >= 0 ? &entered_[slot] : nullptr;
  }
  void noteWritten(const Connection& connection, Bytes bytes, bool unsent);
  // Takes it out of the ledger, as it has no further request for anyone. True if the supervisor may still have it open.
  bool settle(const Connection& connection);
  void tell(Event event, const Connection& connection, Bytes bytes = {}) {
    noteReading(0);
    owner_.onEvent(event, connection.id.slot, bytes, connection.error);
  }

  Connections& connections_;
  Owner& owner_;
  Ledger* const ledger_;
  std::vector<State> states_;             // by slot
  mutable std::vector<Entered> entered_;  // likewise
  bool leaving_ = false;
};

}  // namespace pentaloop::run
