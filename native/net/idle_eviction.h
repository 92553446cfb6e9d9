// What becomes of a connection that only waits for its client, when its loop is wanted for something else:
//
//   yielding       A lock-step loop (mp) serves one connection, and others wait for it. That one gets a short time.
//   handing over   Its socket goes to a newer loop, as closing it would cross a request now and then.
//   closing        It is closed.
//
// Protocols only say what a connection waits for.
#pragma once

#include "core/context.h"
#include "net/protocol.h"

namespace pentaloop {

class Connections;

class IdleEviction {
 public:
  IdleEviction(Context& context, Connections& connections) : context_(context), connections_(connections) {}

  // For protocols: whether a reply should be the connection's last.
  bool endsKeepAlive(const Connection& connection) const {
    return context_.mode == Mode::kClosing || yields(connection);
  }

  // For a protocol that sends its clients away by itself, with kNextStream: when to. A client that has just come gets
  // the time for one request, or it might never be served.
  Micros farewellAt(bool served, Micros openedAt) const {
    if (context_.mode == Mode::kServing) return kNever;
    return context_.mode == Mode::kYielding && !served ? openedAt + kSecond : 0;
  }

  // For Connections.

  // The connection may have come to rest, or the mode has changed.
  void look(Connection& connection) {
    if ((context_.mode != Mode::kServing || context_.lockStep) && connection.open()) onRest(connection);
  }
  void onActivity() {
    if (context_.lockStep) context_.counters.idleSince.set(0);
  }
  Micros deadline(const Connection& connection) const;
  void displace(Connection& connection);

  // For the loop, in lock-step with its acceptor.

  void onArrival() { occupied_ = context_.lockStep; }
  bool canYield() const { return context_.mode == Mode::kServing && occupied_; }
  // The loop has no connection. Returns when to call this again.
  Micros onVacant();

 private:
  // A TLS session cannot go to a newer loop.
  bool yields(const Connection& connection) const {
    return context_.mode == Mode::kYielding || (context_.mode == Mode::kHandingOver && connection.encrypted);
  }
  void onRest(Connection& connection);

  Context& context_;
  Connections& connections_;
  bool occupied_ = false;  // the acceptor has not been told that the connection has ended
};

}  // namespace pentaloop
