// A connection's life: its start, its turns, its deadlines and its end. connections_io.cc moves its bytes.
#include "net/connections.h"

#include "sys/socket_options.h"

namespace pentaloop {
namespace {

using Phase = Connection::Phase;

constexpr uint32_t kRefusalSlots = 1024;  // for connections that are being told of the limit
constexpr int kRetriesPerTurn = 64;
constexpr Micros kLinger = 2 * kSecond;
constexpr Micros kLongestUnchecked = 30 * kSecond;

Micros shortestOf(const Timeouts& timeouts) {
  Micros shortest = kLongestUnchecked;
  for (const Micros timeout : {timeouts.head, timeouts.body, timeouts.idle, timeouts.write}) {
    if (timeout > 0) shortest = std::min(shortest, timeout);
  }
  return shortest;
}

}  // namespace

Connections::Connections(Context& context)
    : context_(context),
      table_(context.limits.connections + kRefusalSlots),
      timers_(context.now),
      shortestTimeout_(shortestOf(context.timeouts)),
      scratch_(kMaxInputBytes) {}

void Connections::setWaits(Micros head, Micros idle) {
  context_.timeouts.head = head;
  context_.timeouts.idle = idle;
  shortestTimeout_ = shortestOf(context_.timeouts);
}

Connection* Connections::adopt(sys::Fd fd, const sys::Peer& peer, Protocol& protocol) {
  Connection* connection = table_.create();
  const bool admitted = connection && context_.table.connections() < context_.limits.connections;
  if (!admitted) context_.counters.refusals.add();
  if (!connection) return nullptr;
  connection->fd = std::move(fd);
  connection->peer = peer;
  connection->protocol = &protocol;
  connection->readAt = connection->wroteAt = context_.now;
  arm(*connection, context_.now + shortestTimeout_);
  // It joins the poller at the end of the turn. One that is over by then never has to.
  markDirty(*connection);
  if (!admitted) {
    protocol.onRefused(*connection);
    return nullptr;
  }
  connection->counted = true;
  context_.counters.connections.add();
  schedule(*connection);
  protocol.onOpen(*connection);
  return connection;
}

void Connections::onEvent(Id id, uint32_t ready) {
  Connection* connection = table_.find(id);
  if (!connection || connection->phase >= Phase::kDoomed) return;
  if (ready & sys::kError) {
    const int error = sys::takeSocketError(connection->fd.get());
    return drop(*connection, error != 0 ? -error : -ECONNRESET);
  }
  if ((ready & (sys::kWritable | sys::kHangup)) && !connection->writable) {
    connection->writable = true;
    markDirty(*connection);
  }
  if (ready & (sys::kEof | sys::kHangup)) notePeerEnd(*connection);
  if ((ready & (sys::kReadable | sys::kEof | sys::kHangup)) && !connection->inputEnded) {
    connection->readable = true;
    resume(*connection);
  }
}

void Connections::schedule(Connection& connection) {
  if (connection.queue == Connection::Queue::kReady) return;
  dequeue(connection);
  connection.queue = Connection::Queue::kReady;
  ready_.pushBack(connection);
  readyCount_++;
}

void Connections::defer(Connection& connection) {
  if (connection.phase >= Phase::kDoomed) return;
  dequeue(connection);
  connection.queue = Connection::Queue::kDeferred;
  deferred_.pushBack(connection);
}

void Connections::dequeue(Connection& connection) {
  if (connection.queue == Connection::Queue::kDeferred) deferred_.remove(connection);
  if (connection.queue == Connection::Queue::kReady) {
    ready_.remove(connection);
    readyCount_--;
  }
  connection.queue = Connection::Queue::kNone;
}

void Connections::retryDeferred() {
  for (int count = 0; count < kRetriesPerTurn && !deferred_.empty(); count++) {
    markDirty(*deferred_.first());
    schedule(*deferred_.first());
  }
}

void Connections::serveReady() {
  for (size_t count = readyCount_; count > 0 && !ready_.empty(); count--) {
    Connection& connection = *ready_.first();
    dequeue(connection);
    serve(connection);
    relieve();
  }
}

void Connections::serve(Connection& connection) {
  if (connection.phase == Phase::kOpen) return feed(connection);
  if (connection.phase < Phase::kDoomed) {
    // Also while ending: a peer that is stuck in a write would never come to read.
    if (connection.readable) receive(connection, reinterpret_cast<char*>(scratch_.data()));
    connection.endReported = true;
    if (connection.phase == Phase::kLingering && connection.inputEnded) drop(connection, 0);
    return resume(connection);
  }
  if (connection.phase == Phase::kDoomed) close(connection);
  if (!connection.jobs.empty()) return;
  dequeue(connection);
  if (dirty_.contains(connection)) dirty_.remove(connection);
  table_.destroy(connection);
}

void Connections::end(Connection& connection, bool lingers) {
  if (!connection.open()) return;
  connection.phase = Phase::kEnding;
  connection.lingers = lingers;
  context_.pool.clear(connection.input);
  markDirty(connection);
  resume(connection);
}

void Connections::finishEnding(Connection& connection) {
  if (connection.resets) sys::resetOnClose(connection.fd.get(), false);
  if (!connection.lingers || connection.inputEnded || shutdown(connection.fd.get(), SHUT_WR) != 0) {
    return drop(connection, 0);
  }
  connection.phase = Phase::kLingering;
  connection.wroteAt = context_.now;
  arm(connection, context_.now + kLinger);
}

void Connections::drop(Connection& connection, int error) {
  if (connection.phase >= Phase::kDoomed) return;
  if (error != 0 && connection.phase != Phase::kLingering) {
    connection.error = error;
    sys::resetOnClose(connection.fd.get());
  }
  connection.phase = Phase::kDoomed;
  schedule(connection);
}

void Connections::close(Connection& connection) {
  if (connection.encrypted) releaseTls(connection);
  // Closing is not enough: a child between fork and exec holds a duplicate, and so may another loop.
  if (connection.registered) context_.poller.remove(connection.fd.get());
  connection.registered = false;
  connection.fd.reset();
  connection.phase = Phase::kClosed;
  timers_.cancel(connection);
  context_.pool.clear(connection.input);
  context_.pool.clear(connection.output);
  if (holders_.contains(connection)) holders_.remove(connection);
  if (connection.counted) context_.counters.connections.add(-1);
  idleEviction_.onActivity();
  if (onClosed) onClosed(connection);
  connection.protocol->onClose(connection);
}

void Connections::stop(Connection& connection, bool forced) {
  if (!connection.open()) return;
  // A request that has reached the kernel is served.
  connection.readable = !connection.inputEnded;
  if (context_.mode == Mode::kClosing) feed(connection);
  if (connection.open()) connection.protocol->onStop(connection, forced);
  idleEviction_.look(connection);
  resume(connection);
}

void Connections::closeAll() {
  table_.forEach([this](Connection& connection) {
    // An orderly close could pass for the end of a reply that has been cut short.
    if (connection.phase < Phase::kDoomed) drop(connection, connection.hasUnsent() ? -ECONNABORTED : 0);
    if (connection.phase == Phase::kDoomed) close(connection);
  });
}

void Connections::trackHolder(Connection& connection, bool progressed) {
  const bool holds = (connection.input.size | connection.output.size | connection.parkedBytes) != 0 ||
                     (connection.encrypted && (connection.tls->early.size | connection.tls->unsent.size) != 0);
  if ((progressed || !holds) && holders_.contains(connection)) holders_.remove(connection);
  if (holds && !holders_.contains(connection)) holders_.pushBack(connection);
}

void Connections::evictHolders() {
  while (context_.memoryIsLow() && !holders_.empty()) {
    Connection& connection = *holders_.first();
    context_.counters.refusals.add();
    drop(connection, -ENOBUFS);
    close(connection);
  }
}

Micros Connections::nextDeadline() const {
  if (!ready_.empty() || !dirty_.empty()) return 0;
  return deferred_.empty() ? timers_.nextDeadline() : context_.now + kMillisecond;
}

Micros Connections::writeDeadlineOf(const Connection& connection) const {
  return deadlineAfter(connection.wroteAt, context_.timeouts.write);
}

Micros Connections::deadlineOf(const Connection& connection) const {
  if (connection.phase >= Phase::kDoomed) return kNever;
  if (connection.phase == Phase::kLingering) return connection.wroteAt + kLinger;
  if (connection.blocked) {
    const Micros deadline = connection.open() ? connection.protocol->deadlineWhileBlocked(connection) : kNever;
    return std::min(deadline, writeDeadlineOf(connection));
  }
  return connection.open() ? std::min(connection.protocol->deadline(connection), idleEviction_.deadline(connection))
                           : kNever;
}

void Connections::expireTimers() {
  timers_.expire(context_.now, [this](Connection& connection) {
    checkDeadline(connection);
    // A deadline that arises later lies at least the shortest timeout ahead.
    arm(connection, std::min(deadlineOf(connection), context_.now + shortestTimeout_));
  });
}

void Connections::checkDeadline(Connection& connection) {
  if (deadlineOf(connection) > context_.now) return;
  if (connection.phase == Phase::kLingering) return drop(connection, 0);
  // Ask the socket first. A handler may have held this loop while the peer did its part, and the poller
  // reports a slow reader only once much of the socket's buffer is free.
  if (connection.blocked) {
    connection.writable = true;
    flush(connection);
  } else {
    connection.readable = !connection.inputEnded;
    feed(connection);
  }
  if (deadlineOf(connection) > context_.now) return;
  if (!connection.blocked && idleEviction_.deadline(connection) <= context_.now) {
    return idleEviction_.displace(connection);
  }
  const bool stalled = connection.blocked && writeDeadlineOf(connection) <= context_.now;
  if (!stalled) return connection.protocol->onTimeout(connection);
  context_.counters.timeouts.add();
  drop(connection, -ETIMEDOUT);
}

}  // namespace pentaloop
