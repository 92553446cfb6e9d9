#include "net/idle_eviction.h"

#include "net/connections.h"
#include "net/inbox.h"

namespace pentaloop {
namespace {

bool isPassing(int error) {
  return error == -EAGAIN || error == -ENOBUFS || error == -ENOMEM || error == -ETOOMANYREFS;
}

}  // namespace

void IdleEviction::onRest(Connection& connection) {
  const Awaited awaited = connection.protocol->awaits(connection);
  if (awaited == Awaited::kNothing) return;
  const bool betweenRequests = awaited >= Awaited::kFirstRequest;
  if (context_.lockStep && betweenRequests) context_.counters.idleSince.set(connection.wroteAt);
  if (awaited == Awaited::kNextStream) return;
  if (yields(connection)) return connections_.arm(connection, deadline(connection));
  if (context_.mode == Mode::kClosing) {
    return betweenRequests ? connections_.end(connection, false) : connections_.drop(connection, 0);
  }
  if (context_.mode != Mode::kHandingOver || awaited == Awaited::kHandshake || !connection.input.empty()) return;

  // The socket takes along whatever the kernel holds for it.
  const Note note = !betweenRequests                   ? Note::kSocket
                    : awaited == Awaited::kNextRequest ? Note::kKeptAlive
                                                       : Note::kResumed;
  const int result = passBack(context_.inbox.get(), context_.counters, note, connection.fd.get(), connection.peer);
  if (result == 0) return connections_.drop(connection, 0);
  // One that has not begun is served here after all.
  if (betweenRequests) isPassing(result) ? connections_.defer(connection) : connections_.end(connection, false);
}

Micros IdleEviction::deadline(const Connection& connection) const {
  if (!yields(connection)) return kNever;
  switch (connection.protocol->awaits(connection)) {
    case Awaited::kNothing:
    case Awaited::kNextStream:
      return kNever;
    case Awaited::kProxyHeader:  // which a proxy sends as it connects
      return connection.wroteAt + kSecond;
    case Awaited::kHandshake:
      return connection.tls->startedAt + 2 * kSecond;
    case Awaited::kFirstRequest:
      // A client that has just paid for a handshake is about to send, from however far away.
      if (connection.encrypted) return connection.wroteAt + kSecond;
      break;
    case Awaited::kNextRequest:
      break;
  }
  // Any sooner, and the close would often cross the client's next request.
  return connection.wroteAt + 200 * kMillisecond;
}

void IdleEviction::displace(Connection& connection) {
  if (connection.protocol->awaits(connection) >= Awaited::kFirstRequest) return connections_.end(connection, false);
  connection.protocol->onTimeout(connection);
}

Micros IdleEviction::onVacant() {
  occupied_ = occupied_ && isPassing(sendNote(context_.inbox.get(), Note::kFree));
  if (context_.mode == Mode::kYielding) context_.mode = Mode::kServing;
  return occupied_ ? context_.now + kMillisecond : kNever;
}

}  // namespace pentaloop
