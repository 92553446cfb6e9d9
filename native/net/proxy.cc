#include "net/proxy.h"

#include "codec/proxy_header.h"
#include "net/inbox.h"

namespace pentaloop {
namespace {

// A proxy sends its header as it connects, so a lock-step loop that others wait for does not wait long.
constexpr Micros kYieldHeaderlessAfter = kSecond;

}  // namespace

void Proxy::onRefused(Connection& connection) {
  connection.protocol = &next_;
  next_.onRefused(connection);
}

void Proxy::onInput(Connection& connection, Bytes& input) {
  const proxy::Header header = proxy::parseHeader(input);
  if (header.status == proxy::Header::Status::kIncomplete) return;
  if (header.status == proxy::Header::Status::kInvalid) {
    context_.counters.refusals.add();
    return connections_.drop(connection, -EPROTO);
  }
  input.remove_prefix(header.sizeBytes);
  if (header.client) connection.peer = *header.client;
  connection.protocol = &next_;
  // A loop that has stopped meanwhile learns in onFlushed that the connection is idle.
  connections_.markDirty(connection);
  next_.onOpen(connection);
}

void Proxy::onFlushed(Connection& connection) {
  if (context_.mode == Mode::kYielding) connections_.arm(connection, deadline(connection));
  if (context_.mode == Mode::kClosing) connections_.drop(connection, 0);
  if (context_.mode != Mode::kHandingOver || !connection.open() || !connection.input.empty()) return;
  // Nothing has been read, so to a newer loop it is a new connection. If that fails, this loop serves it.
  if (sendNote(inbox_, Note::kSocket, connection.fd.get()) == 0) connections_.drop(connection, 0);
}

// Nothing has been written, so `wroteAt` is the connection's start.
Micros Proxy::deadline(const Connection& connection) const {
  return deadlineAfter(connection.wroteAt,
                       context_.mode == Mode::kYielding ? kYieldHeaderlessAfter : context_.timeouts.head);
}

void Proxy::onTimeout(Connection& connection) {
  context_.counters.timeouts.add();
  connections_.drop(connection, -ETIMEDOUT);
}

}  // namespace pentaloop
