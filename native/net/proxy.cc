#include "net/proxy.h"

#include "codec/proxy_header.h"

namespace pentaloop {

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
  // A loop that has stopped meanwhile learns at the flush that the connection is idle.
  connections_.markDirty(connection);
  next_.onOpen(connection);
}

// Nothing has been written, so `wroteAt` is the connection's start.
Micros Proxy::deadline(const Connection& connection) const {
  return deadlineAfter(connection.wroteAt, context_.timeouts.head);
}

void Proxy::onTimeout(Connection& connection) {
  context_.counters.timeouts.add();
  connections_.drop(connection, -ETIMEDOUT);
}

}  // namespace pentaloop
