#include "net/tls_handshake.h"

namespace pentaloop {
namespace {

using TlsState = tls::Session::State;

// A step can take a millisecond of signing, during which open connections are not served.
constexpr int kStepsPerTurn = 8;

constexpr Bytes kNotPlain =
    "HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain\r\nContent-Length: 22\r\nConnection: close\r\n\r\n"
    "This port speaks TLS.\n";

}  // namespace

void TlsHandshake::onOpen(Connection& connection) {
  connection.tls = std::make_unique<TlsLink>(connection, context_.now);
  connections_.arm(connection, deadline(connection));
}

void TlsHandshake::beginTurn() {
  for (stepsLeft_ = kStepsPerTurn; stepsLeft_ > 0 && !waiting_.empty(); stepsLeft_--) {
    TlsLink& link = *waiting_.popFront();
    link.granted = true;
    connections_.resume(link.connection);
  }
}

bool TlsHandshake::takeStep(TlsLink& link) {
  if (std::exchange(link.granted, false)) return true;
  if (stepsLeft_ == 0) {
    waiting_.pushBack(link);
    return false;
  }
  stepsLeft_--;
  return true;
}

bool TlsHandshake::wantsInput(const Connection& connection) const {
  return connection.open() && !waiting_.contains(*connection.tls);
}

bool TlsHandshake::begin(Connection& connection, Bytes input) {
  // No record starts with a letter. Somebody has typed http:// for https://.
  if (input[0] >= 'A' && input[0] <= 'Z') {
    connections_.write(connection, kNotPlain);
    connections_.end(connection, true);
    return false;
  }
  try {
    connection.tls->session.emplace(credentials_);
  } catch (const std::bad_alloc&) {
    connections_.drop(connection, -ENOMEM);
  }
  return connection.open();
}

void TlsHandshake::onInput(Connection& connection, Bytes& input) {
  TlsLink& link = *connection.tls;
  if (!takeStep(link) || (!link.session && !begin(connection, input))) return;
  wire_.clear();
  link.session->shake(input, wire_);
  connections_.write(connection, wire_);
  if (link.session->state() == TlsState::kFailed) return connections_.end(connection, true);
  if (link.session->state() == TlsState::kOpen && connection.open()) complete(connection, input);
}

void TlsHandshake::complete(Connection& connection, Bytes& input) {
  TlsLink& link = *connection.tls;
  if (!context_.pool.append(link.early, std::exchange(input, {}))) return connections_.drop(connection, -ENOBUFS);
  context_.pool.splice(link.unsent, connection.output);
  if (!link.early.empty()) connection.readable = true;
  link.certificate = hexOf(link.session->verifiedCertificate());
  connection.encrypted = true;
  connection.peer.secure = 1;
  // A client's close_notify may be on its way, and would reset a closed socket with the last reply still in it.
  connection.lingers = true;
  connection.protocol = &next_;
  next_.onOpen(connection);
}

Micros TlsHandshake::deadline(const Connection& connection) const {
  return deadlineAfter(connection.tls->startedAt, context_.timeouts.handshake);
}

void TlsHandshake::onTimeout(Connection& connection) {
  context_.counters.timeouts.add();
  connections_.drop(connection, resetsOnTimeout ? -ETIMEDOUT : 0);
  connection.error = -ETIMEDOUT;
}

void TlsHandshake::onClose(Connection& connection) {
  if (connection.tls && waiting_.contains(*connection.tls)) waiting_.remove(*connection.tls);
  if (onFailed) onFailed(connection);
  connection.tls.reset();
}

}  // namespace pentaloop
