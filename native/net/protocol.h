#pragma once

#include "net/connection.h"

namespace pentaloop {

// What a connection that has no work in hand waits for its client to send.
enum class Awaited : uint8_t { kNothing, kProxyHeader, kHandshake, kFirstRequest, kNextRequest, kNextStream };

// Gives meaning to a connection's bytes. It does no IO of its own, and no call into Connections closes or
// frees a connection under it. A connection may change protocols; bytes left over go to the new one.
class Protocol {
 public:
  virtual ~Protocol() = default;

  virtual void onOpen(Connection& connection) = 0;
  // In place of onOpen, when the server has too many connections.
  virtual void onRefused(Connection& connection) = 0;

  // After this has said no, Connections::resume() asks again.
  virtual bool wantsInput(const Connection& connection) const = 0;
  // Consumes from the front of `input`. The rest comes again, with whatever follows it.
  virtual void onInput(Connection& connection, Bytes& input) = 0;
  // A FIN has come. Input may still be unread.
  virtual void onPeerEnd(Connection&) {}
  // Nothing more will come. What is left in `connection.input` is incomplete.
  virtual void onInputEnd(Connection& connection) = 0;
  // After each flush that leaves little or no output.
  virtual void onFlushed(Connection&) {}
  // For IdleEviction.
  virtual Awaited awaits(const Connection&) const { return Awaited::kNothing; }

  // Asked only now and then, so a deadline nearer than the shortest timeout needs Connections::arm().
  virtual Micros deadline(const Connection& connection) const = 0;
  // In its place while the socket takes no more, beside the timeout for writing.
  virtual Micros deadlineWhileBlocked(const Connection&) const { return kNever; }
  virtual void onTimeout(Connection& connection) = 0;

  // The loop has left Mode::kServing, or the connection's worker is about to be ended (`forced`).
  virtual void onStop(Connection&, bool /*forced*/) {}
  // The worker of a stateful connection has died. Its jobs there fail next.
  virtual void onWorkerLost(Connection&) {}
  // The socket is closed. The connection stays until its jobs are destroyed.
  virtual void onClose(Connection&) {}

  // A record from a worker about the connection, and not about one of its jobs.
  virtual void onConnectionRecord(Connection&, Worker&, const Record&) {}
};

}  // namespace pentaloop
