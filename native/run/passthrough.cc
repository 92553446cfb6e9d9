#include "run/passthrough.h"

namespace pentaloop::run {
namespace {

// The most that a client which does not read leaves in the pool. The rest stays with the program, as under Node.
constexpr size_t kPieceBytes = 128 * 1024;

}  // namespace

int Passthrough::send(uint32_t slot, Bytes first, Bytes& rest) {
  Connection* connection = find(slot);
  if (!connection) return -EPIPE;
  if (!rest.empty()) connections_.write(*connection, std::exchange(first, {}));
  do {
    connections_.flush(*connection, first.empty() ? takeFront(rest, kPieceBytes) : first);
  } while (!rest.empty() && connection->open() && !connection->hasUnsent());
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

void Passthrough::onAccept(Connection& connection) {
  if (connection.id.slot >= states_.size()) states_.resize(connection.id.slot + 1);
  states_[connection.id.slot] = {.connection = &connection};
  tell(Event::kAccepted, connection);
}

void Passthrough::onOpen(Connection& connection) {
  if (connection.encrypted) tell(Event::kSecured, connection);
}

bool Passthrough::wantsInput(const Connection& connection) const {
  return connection.open() && states_[connection.id.slot].reading;
}

void Passthrough::onInput(Connection& connection, Bytes& input) {
  tell(Event::kData, connection, std::exchange(input, {}));
}

void Passthrough::onFlushed(Connection& connection) {
  if (find(connection.id.slot) != &connection || connection.hasUnsent()) return;
  if (std::exchange(states_[connection.id.slot].awaitsDrain, false)) tell(Event::kDrained, connection);
}

void Passthrough::onClose(Connection& connection) {
  if (find(connection.id.slot) != &connection) return;
  states_[connection.id.slot] = {};
  tell(Event::kClosed, connection, connection.tls && connection.tls->session ? connection.tls->session->reason() : "");
}

}  // namespace pentaloop::run
