#include "run/passthrough.h"

#include "net/tls_link.h"
#include "sys/sockets.h"

namespace pentaloop::run {
namespace {

// The most that a client which does not read leaves in the pool. The rest stays with the program, as under Node.
constexpr size_t kPieceBytes = 128 * 1024;
// A process that is killed in a write dies as that returns. So a write this small is noted as sent before it is made.
constexpr size_t kSureBytes = 16 * 1024;

}  // namespace

int Passthrough::send(uint32_t slot, Bytes first, Bytes& rest) {
  Connection* connection = find(slot);
  if (!connection) return -EPIPE;
  const Bytes given = rest;
  noteWritten(*connection, first, !rest.empty() || first.size() > kSureBytes || connection->hasUnsent());
  if (!rest.empty()) connections_.write(*connection, std::exchange(first, {}));
  do {
    connections_.flush(*connection, first.empty() ? takeFront(rest, kPieceBytes) : first);
  } while (!rest.empty() && connection->open() && !connection->hasUnsent());
  noteWritten(*connection, given.substr(0, given.size() - rest.size()), connection->hasUnsent());
  if (!connection->open()) return connection->error < 0 ? connection->error : -EPIPE;
  states_[slot].awaitsDrain = connection->hasUnsent();
  return states_[slot].awaitsDrain ? -EAGAIN : 0;
}

void Passthrough::setReading(uint32_t slot, bool reading) {
  Connection* connection = find(slot);
  if (!connection) return;
  states_[slot].reading = reading;
  if (reading) connections_.resume(*connection);
}

void Passthrough::end(Connection& connection) {
  connections_.endOutput(connection);
  settle(connection);
}

void Passthrough::drop(Connection& connection, bool resets) {
  // A close would not reach the client until the supervisor had closed its duplicate too.
  if (settle(connection) && !resets) connections_.endOutput(connection);
  connections_.drop(connection, resets ? -ECONNRESET : 0);
}

sys::Fd Passthrough::release(Connection& connection) {
  sys::Fd socket = sys::Fd::duplicate(connection.fd.get());
  settle(connection);
  connections_.drop(connection, 0);
  return socket;
}

bool Passthrough::handOn(Connection& connection) {
  Entered* entered = enteredOf(connection);
  const bool isIdle = entered && entered->exchanges.standing(connection.hasUnsent()) == Standing::kIdle;
  if (!isIdle || !ledger_->isHeld(entered->fd) || !ledger_->handOn(entered->fd)) return false;
  entered->fd = -1;
  states_[connection.id.slot].reading = false;
  return true;
}

bool Passthrough::settle(const Connection& connection) {
  Entered* entered = enteredOf(connection);
  if (entered) ledger_->remove(std::exchange(entered->fd, -1));
  return entered != nullptr;
}

void Passthrough::noteWritten(const Connection& connection, Bytes bytes, bool unsent) {
  Entered* entered = enteredOf(connection);
  if (!entered) return;
  entered->exchanges.onWritten(bytes);
  ledger_->set(entered->fd, entered->exchanges.standing(unsent));
}

void Passthrough::onAccept(Connection& connection) {
  if (ledger_) ledger_->flush();
  if (connection.id.slot >= states_.size()) states_.resize(connection.id.slot + 1);
  states_[connection.id.slot] = {.connection = &connection};
  tell(Event::kAccepted, connection);
}

void Passthrough::onOpen(Connection& connection) {
  if (connection.encrypted) return tell(Event::kSecured, connection);
  if (!ledger_ || !ledger_->add(connection.fd.get(), Standing::kIdle)) return;
  if (connection.id.slot >= entered_.size()) entered_.resize(connection.id.slot + 1);
  entered_[connection.id.slot] = {.fd = connection.fd.get()};
}

bool Passthrough::wantsInput(const Connection& connection) const {
  if (!connection.open() || !states_[connection.id.slot].reading) return false;
  const Entered* entered = enteredOf(connection);
  if (!entered || !ledger_->isSent(entered->fd)) return true;
  // One whose client has ended is read to that end, or its handler would never hear of it.
  if (leaving_ && !connection.peerEnded && entered->exchanges.isBetweenRequests()) return false;
  noteReading(entered->fd);
  return true;
}

void Passthrough::onInput(Connection& connection, Bytes& input) {
  if (Entered* entered = enteredOf(connection)) {
    entered->exchanges.onRead(input);
    ledger_->set(entered->fd, entered->exchanges.standing(connection.hasUnsent()));
  }
  tell(Event::kData, connection, std::exchange(input, {}));
}

void Passthrough::onFlushed(Connection& connection) {
  if (find(connection.id.slot) != &connection || connection.hasUnsent()) return;
  if (!std::exchange(states_[connection.id.slot].awaitsDrain, false)) return;
  noteWritten(connection, {}, false);
  tell(Event::kDrained, connection);
}

void Passthrough::onClose(Connection& connection) {
  if (find(connection.id.slot) != &connection) return;
  settle(connection);
  states_[connection.id.slot] = {};
  tell(Event::kClosed, connection, connection.tls && connection.tls->session ? connection.tls->session->reason() : "");
}

}  // namespace pentaloop::run
