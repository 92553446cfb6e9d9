#include "messaging/tcp.h"

namespace pentaloop {

Tcp::Tcp(Context& context, Connections& connections, Dispatcher& dispatcher, const Manifest& manifest)
    : Duplex(context, connections, dispatcher),
      framing_(manifest.framing),
      stateless_(manifest.stateless),
      idleTimeout_(manifest.tcp ? context.timeouts.idle : 0) {
  describes_ = !manifest.tcp;
}

void Tcp::onOpen(Connection& connection) {
  new (&connection.tcp) TcpState;
  connection.tcp.opened = true;
  // One that is taken over from HTTP may come with a worker: that of its last request, or the one that it must have.
  const bool placed = connection.stateful;
  connection.setStateful(!stateless_);
  announce(connection, Kind::kOpen, placed);
  // It was on its way from the acceptor when the loop began to close.
  onStop(connection, false);
}

void Tcp::onRefused(Connection& connection) {
  new (&connection.tcp) TcpState;
  connections_.drop(connection, 0);
}

bool Tcp::takeMessage(Connection& connection, Bytes& input) {
  TcpState& state = connection.tcp;
  const auto [job, worker] = admitMessage(connection, connection.stateful);
  if (!job) return false;
  const auto [found, data] = state.cutter.next(framing_, context_.limits.frameBytes, input);
  if (found == FrameCutter::Found::kNothing || found == FrameCutter::Found::kTooLarge) {
    jobs_.destroy(*job);
    if (found == FrameCutter::Found::kNothing) return false;
    context_.counters.refusals.add();
    finish(connection, static_cast<int>(Fault::kFrameTooLarge));
    return false;
  }
  const bool last = found == FrameCutter::Found::kLastPiece;
  submitMessage(*job, worker, eventOf(Kind::kMessage, connection).with(kLast, last), bytesOf(connection.peer), data);
  // Half a message is state: its worker must stay for the rest, or hear that there will be none.
  if (stateless_) connection.setStateful(!last);
  return true;
}

// Half a message is not handled: it could be a command that has lost its end.
void Tcp::onInputEnd(Connection& connection) {
  if (!connection.input.empty() || connection.tcp.cutter.midMessage()) {
    connection.error = static_cast<int>(Fault::kBadFrame);
  }
  announce(connection, Kind::kEnd);
}

// Takes no more messages, and closes after the replies to those it has taken.
void Tcp::finish(Connection& connection, int error) {
  if (error != 0) connection.error = error;
  connection.tcp.finished = true;
  if (connection.jobs.empty()) connections_.end(connection, true);
}

void Tcp::onStop(Connection& connection, bool forced) {
  if (forced || (context_.mode == Mode::kClosing && !outlastsClose)) finish(connection, 0);
}

void Tcp::onWorkerLost(Connection& connection) { connections_.drop(connection, static_cast<int>(Fault::kWorkerDied)); }

void Tcp::onJobRecord(Job& job, const Record& record) { connectionOf(job).tcp.partial = record.has(kPartial); }

void Tcp::onReleased(Job& job, Fault fault) {
  Connection& connection = connectionOf(job);
  conclude(job);
  if (fault != Fault::kNone) return connections_.drop(connection, static_cast<int>(fault));
  if (connection.tcp.finished) finish(connection, 0);
}

void Tcp::onConnectionRecord(Connection& connection, Worker& worker, const Record& record) {
  if (record.kind() == Kind::kPause) {
    connection.tcp.paused = record.as<fields::Toggle>().on != 0;
    connection.readAt = context_.now;
    if (Job* job = connection.jobs.first()) job->startedAt = context_.now;
    return connections_.resume(connection);
  }
  connections_.send(connection, record.payload());
  if (stateless_ && (record.has(kFail) || record.has(kLast))) {
    // Only this worker knows that the messages which it has not begun are to be skipped.
    for (Job* job = connection.jobs.first(); job; job = Siblings::after(*job)) job->bound |= job->worker == &worker;
  }
  if (record.has(kFail)) connections_.drop(connection, -ECONNABORTED);
  if (record.has(kLast)) connections_.end(connection, true);
  if (record.has(kPartial)) {
    connection.tcp.owesFin = true;
    connections_.markDirty(connection);
  }
  noteWaiter(connection, worker, record);
}

void Tcp::onFlushed(Connection& connection) {
  if (connection.tcp.owesFin && connection.open() && !connection.hasUnsent()) {
    connection.tcp.owesFin = false;
    connections_.endOutput(connection);
  }
  tellWaiters(connection, false);
}

Micros Tcp::deadline(const Connection& connection) const {
  const Micros idle = deadlineAfter(std::max(connection.readAt, connection.wroteAt), idleTimeout_);
  return deadlineOf(connection, idle, connection.tcp.cutter.midMessage() || connection.tcp.partial);
}

void Tcp::onTimeout(Connection& connection) {
  countTimeout(connection);
  connection.error = -ETIMEDOUT;
  connections_.end(connection, true);
}

}  // namespace pentaloop
