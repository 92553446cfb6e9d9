#include "run/socket_loop.h"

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
  carrier_ = &carrier;
  listeners_.emplace(std::vector{fd}, context_.poller, context_.table.server());
  listeners_->update(context_.now);
  if (!credentials) return;
  tls_.emplace(context_, connections_, carrier);
  tls_->onFailed = [&carrier](Connection& connection) { carrier.onClose(connection); };
  present(std::move(credentials));
}

std::span<const sys::Event> SocketLoop::wait(Events& events, Micros deadline) {
  const int count = context_.poller.wait(events, deadline == 0 ? 0 : sys::timeoutMs(deadline, sys::now()));
  return std::span(events).first(std::max(count, 0));
}

void SocketLoop::turn(std::span<const sys::Event> events) {
  context_.now = sys::now();
  for (const sys::Event& event : events) {
    const Id id{static_cast<uint32_t>(event.token), static_cast<uint32_t>(event.token >> 32)};
    if (id.generation != 0) {
      connections_.onEvent(id, event.ready);
    } else if (static_cast<Source>(id.slot & 3) == Source::kListener) {
      accept(static_cast<int>(id.slot >> 2));
    }
  }
  work();
}

void SocketLoop::accept(int fd) {
  // The carrier may stop the listener, which Listeners::accept() does not expect of its caller.
  std::vector<Connection*> accepted;
  listeners_->accept(fd, context_.now, [&](sys::Fd socket, const sys::Address& remote) {
    context_.counters.accepted.add();
    Protocol& first = tls_ ? static_cast<Protocol&>(*tls_) : *carrier_;
    if (Connection* connection = connections_.adopt(std::move(socket), remote.peer(), first)) {
      accepted.push_back(connection);
    }
    return true;
  });
  for (Connection* connection : accepted) carrier_->onAccept(*connection);
}

void SocketLoop::work() {
  if (tls_) tls_->beginTurn();
  connections_.expireTimers();
  connections_.retryDeferred();
  connections_.serveReady();
  connections_.flushDirty();
  listeners_->update(context_.now);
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
