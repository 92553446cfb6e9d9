#include "run/socket_loop.h"

#include "net/inbox.h"
#include "sys/error.h"

namespace pentaloop::run {
namespace {

// Node has neither limit. Both are address space only, until they are used.
constexpr uint32_t kMostConnections = 1'000'000;
constexpr uint64_t kBudgetBytes = uint64_t{1} << 30;

// The program's own timeouts hold, and no others.
LoopConfig configOf(uint32_t block, Micros handshakeTimeout) {
  LoopConfig config;
  config.limits.connections = kMostConnections;
  config.limits.memoryBytes = kBudgetBytes;
  config.timeouts.handshake = handshakeTimeout;
  config.block = block;
  return config;
}

}  // namespace

SocketLoop::SocketLoop(CounterTable table, uint32_t block, Micros handshakeTimeout)
    : context_(configOf(block, handshakeTimeout), std::move(table)), connections_(context_) {}

void SocketLoop::listen(int fd, Carrier& carrier, std::shared_ptr<const tls::Context> credentials) {
  open({fd}, carrier, std::move(credentials));
}

void SocketLoop::receive(int inbox, Counters& shown, Carrier& carrier,
                         std::shared_ptr<const tls::Context> credentials) {
  open({}, carrier, std::move(credentials));
  inbox_ = sys::Fd::duplicate(inbox);
  shown_ = &shown;
  sys::require(context_.poller.add(inbox_.get(), sys::kReadable, tokenOf(Source::kInbox, 0)), "poll");
}

void SocketLoop::stopListening() {
  listeners_->close();
  if (inbox_) context_.poller.remove(inbox_.get());
  inbox_.reset();
}

void SocketLoop::setAccepting(bool on) {
  accepting_ = on;
  listeners_->update(context_.now, on);
}

void SocketLoop::take(sys::Fd socket) {
  if (inbox_ && passBack(inbox_.get(), *shown_, Note::kSocket, socket.get()) == 0) return;
  context_.now = sys::now();
  const sys::Address remote = sys::Address::remoteOf(socket.get());
  if (Connection* connection = adopt(std::move(socket), remote)) taken_.push_back(connection);
}

void SocketLoop::open(const std::vector<int>& listeners, Carrier& carrier,
                      std::shared_ptr<const tls::Context> credentials) {
  carrier_ = &carrier;
  listeners_.emplace(listeners, context_.poller, context_.table.server());
  listeners_->update(context_.now);
  if (!credentials) return;
  tls_.emplace(context_, connections_, carrier);
  tls_->resetsOnTimeout = false;
  tls_->onFailed = [&carrier](Connection& connection) { carrier.onClose(connection); };
  present(std::move(credentials));
}

std::span<const sys::Event> SocketLoop::wait(Events& events, Micros deadline) {
  const int count = context_.poller.wait(events, deadline == 0 ? 0 : sys::timeoutMs(deadline, sys::now()));
  return std::span(events).first(std::max(count, 0));
}

void SocketLoop::turn(std::span<const sys::Event> events) {
  context_.now = sys::now();
  for (Connection* connection : std::exchange(taken_, {})) carrier_->onAccept(*connection);
  for (const sys::Event& event : events) {
    const Id id{static_cast<uint32_t>(event.token), static_cast<uint32_t>(event.token >> 32)};
    if (id.generation != 0) {
      connections_.onEvent(id, event.ready);
    } else if (static_cast<Source>(id.slot & 3) == Source::kListener) {
      accept(static_cast<int>(id.slot >> 2));
    } else if (inbox_ && static_cast<Source>(id.slot & 3) == Source::kInbox) {
      readInbox();
    }
  }
  work();
}

Connection* SocketLoop::adopt(sys::Fd socket, const sys::Address& remote) {
  context_.counters.accepted.add();
  return connections_.adopt(std::move(socket), remote.peer(), tls_ ? static_cast<Protocol&>(*tls_) : *carrier_);
}

void SocketLoop::readInbox() {
  std::vector<Connection*> accepted;
  const bool open = readNotes(inbox_.get(), [&](const AcceptorMessage& message, sys::Fd socket) {
    if (socket) {
      const sys::Address remote = sys::Address::remoteOf(socket.get());
      if (Connection* connection = adopt(std::move(socket), remote)) accepted.push_back(connection);
    } else if (message.note != Note::kProbe) {
      reportExhaustion(context_.table.server(), EMFILE, context_.now);
    }
    shown_->connections.set(connections_.size());
    shown_->received.add();
  });
  if (!open) stopListening();
  for (Connection* connection : accepted) carrier_->onAccept(*connection);
}

void SocketLoop::accept(int fd) {
  // The carrier may stop the listener, which Listeners::accept() does not expect of its caller.
  std::vector<Connection*> accepted;
  listeners_->accept(fd, context_.now, [&](sys::Fd socket, const sys::Address& remote) {
    if (Connection* connection = adopt(std::move(socket), remote)) accepted.push_back(connection);
    return true;
  });
  for (Connection* connection : accepted) carrier_->onAccept(*connection);
}

void SocketLoop::work() {
  if (tls_) tls_->beginTurn();
  connections_.expireTimers();
  connections_.retryDeferred();
  connections_.serveReady();
  carrier_->onServed();
  connections_.flushDirty();
  listeners_->update(context_.now, accepting_);
  if (inbox_) shown_->connections.set(connections_.size());
  const auto used = static_cast<double>(context_.pool.usedBytes());
  context_.counters.bufferBytes.add(used - std::exchange(bufferBytes_, used));
}

Micros SocketLoop::nextDeadline() const {
  if (tls_ && tls_->hasWaiting()) return 0;
  return std::min(connections_.nextDeadline(), listeners_->nextDeadline());
}

void endOutput(SocketLoop& loop, Connection& connection) {
  if (!connection.open()) return;
  if (connection.encrypted) {
    std::string notice;
    connection.tls->session->end(notice);
    if (loop.context().pool.append(connection.tls->unsent, notice)) loop.connections().flush(connection);
    // What the socket has no room for could never follow the FIN.
    loop.context().pool.clear(connection.tls->unsent);
  }
  shutdown(connection.fd.get(), SHUT_WR);
}

}  // namespace pentaloop::run
