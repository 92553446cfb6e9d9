#include "loop/tcp.h"

namespace pentaloop {
namespace {

// A connection's credit: how much may be with its worker before it is no longer read.
constexpr uint16_t kMaxUnhandledMessages = 64;
constexpr uint32_t kMaxUnhandledBytes = 256 * 1024;
constexpr size_t kDirectBytes = 8 * 1024;

}  // namespace

Tcp::Tcp(Context& context, Connections& connections, Dispatcher& dispatcher, const Manifest& manifest)
    : context_(context),
      connections_(connections),
      dispatcher_(dispatcher),
      framing_(manifest.framing),
      stateless_(manifest.stateless) {}

Record Tcp::eventOf(Kind kind, const Connection& connection) {
  return Record::of(kind, {}, connection.id.slot, connection.id.generation, connection.error);
}

// These are not refused, since a connection has only three of them.
void Tcp::announce(Connection& connection, Kind kind) {
  Job* job = dispatcher_.createJob(connection, true);
  job->bound = connection.stateful && kind != Kind::kOpen;
  const Bytes peer = job->bound ? Bytes() : bytesOf(connection.peer);
  const auto [verdict, worker] = dispatcher_.admit(connection, job->bound);
  if (context_.timeouts.handler != 0 && connection.open()) {
    connections_.arm(connection, context_.now + context_.timeouts.handler);
  }
  dispatcher_.submit(*job, worker, eventOf(kind, connection), peer);
}

void Tcp::onOpen(Connection& connection) {
  new (&connection.tcp) TcpState;
  connection.tcp.opened = true;
  connection.stateful = !stateless_;
  announce(connection, Kind::kOpen);
}

void Tcp::onRefused(Connection& connection) {
  new (&connection.tcp) TcpState;
  connections_.drop(connection, 0);
}

bool Tcp::wantsInput(const Connection& connection) const {
  const TcpState& state = connection.tcp;
  return connection.open() && !state.paused && !state.finished && connection.jobCount < kMaxUnhandledMessages &&
         state.unhandledBytes < kMaxUnhandledBytes && connection.output.size < Connections::kHighWaterBytes;
}

void Tcp::onInput(Connection& connection, Bytes& input) {
  while (!input.empty() && wantsInput(connection) && takeMessage(connection, input)) {
  }
  if (context_.timeouts.handler != 0) connections_.arm(connection, context_.now + context_.timeouts.handler);
}

bool Tcp::takeMessage(Connection& connection, Bytes& input) {
  TcpState& state = connection.tcp;
  const bool bound = connection.stateful;
  const auto [verdict, worker] = dispatcher_.admit(connection, bound);
  Job* job = verdict == Dispatcher::Verdict::kAdmit ? dispatcher_.createJob(connection) : nullptr;
  if (!job) {
    connections_.defer(connection);
    return false;
  }
  const auto [found, data] = state.cutter.next(framing_, context_.limits.frameBytes, input);
  if (found == FrameCutter::Found::kNothing || found == FrameCutter::Found::kTooLarge) {
    dispatcher_.destroyJob(*job);
    if (found == FrameCutter::Found::kNothing) return false;
    context_.counters.refusals.add();
    finish(connection, static_cast<int>(Fault::kFrameTooLarge));
    return false;
  }
  const bool last = found == FrameCutter::Found::kLastPiece;
  if (last) context_.counters.requests.add();
  job->bound = bound;
  job->inputBytes = data.size();
  state.unhandledBytes += data.size();
  const Record record = eventOf(Kind::kMessage, connection).with(kLast, last);
  dispatcher_.submit(*job, worker, record, bytesOf(connection.peer), data);
  // Half a message is state: its worker must stay for the rest, or hear that there will be none.
  if (stateless_ && connection.stateful == last) {
    Worker* holder = connection.worker;
    Dispatcher::settle(connection, nullptr);
    connection.stateful = !last;
    Dispatcher::settle(connection, holder);
  }
  return true;
}

bool Tcp::midMessage(const Connection& connection) {
  return (connection.starved && !connection.input.empty()) || connection.tcp.cutter.midMessage() ||
         connection.tcp.partial;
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
  if (forced || context_.mode == Mode::kClosing) finish(connection, 0);
}

void Tcp::onJobRecord(Job& job, const Record& record) { job.connection->tcp.partial = record.has(kPartial); }

void Tcp::onReleased(Job& job, Fault fault) {
  Connection& connection = *job.connection;
  connection.tcp.unhandledBytes -= job.inputBytes;
  dispatcher_.destroyJob(job);
  if (fault != Fault::kNone) return connections_.drop(connection, static_cast<int>(fault));
  // A worker claims a connection's messages as they come, and runs them one after another.
  if (Job* next = connection.jobs.first()) next->startedAt = context_.now;
  if (connection.tcp.finished) finish(connection, 0);
  if (connection.open()) connections_.resume(connection);
}

void Tcp::onConnectionRecord(Connection& connection, Worker& worker, const Record& record) {
  if (record.kind() == Kind::kPause) {
    connection.tcp.paused = record.a != 0;
    connection.readAt = context_.now;
    if (Job* job = connection.jobs.first()) job->startedAt = context_.now;
    return connections_.resume(connection);
  }
  const Bytes bytes = record.payload();
  bytes.size() < kDirectBytes ? connections_.write(connection, bytes) : connections_.flush(connection, bytes);
  if (record.has(kFail)) connections_.drop(connection, -ECONNABORTED);
  if (record.has(kLast)) connections_.end(connection, true);
  if (!record.has(kWantDrain)) return;
  if (Job* waiter = dispatcher_.createWaiter(worker, record.a)) {
    connection.tcp.waiters.pushBack(*waiter);
    connections_.markDirty(connection);
  } else {
    connections_.drop(connection, -ENOBUFS);
    dispatcher_.notify(worker, Record::of(Kind::kDrain, {}, record.a, 1));
  }
}

void Tcp::onFlushed(Connection& connection) { tellWaiters(connection, false); }

void Tcp::tellWaiters(Connection& connection, bool closed) {
  while (Job* job = connection.tcp.waiters.popFront()) {
    if (job->waiter) dispatcher_.notify(*job->waiter, Record::of(Kind::kDrain, {}, job->token, closed));
    dispatcher_.destroyJob(*job);
  }
}

// Messages that have arrived are still handled. Only what they ask of stages is dropped.
void Tcp::onClose(Connection& connection) {
  tellWaiters(connection, true);
  if (connection.error != 0) {
    for (Job* job = connection.jobs.first(); job; job = Siblings::after(*job)) dispatcher_.abortCalls(*job);
  }
  if (connection.tcp.opened) announce(connection, Kind::kClose);
}

Micros Tcp::deadline(const Connection& connection) const {
  const Timeouts& timeouts = context_.timeouts;
  if (connection.tcp.paused) return kNever;
  if (const Job* job = connection.jobs.first()) {
    const bool started = job->state == Job::State::kStarted;
    return deadlineAfter(started ? std::max(job->startedAt, connection.wroteAt) : context_.now, timeouts.handler);
  }
  if (connection.queue == Connection::Queue::kDeferred) return kNever;
  const Micros idle = deadlineAfter(std::max(connection.readAt, connection.wroteAt), timeouts.idle);
  if (!midMessage(connection) || connection.inputEnded) return idle;
  return std::min(idle, deadlineAfter(connection.readAt, timeouts.body));
}

void Tcp::onTimeout(Connection& connection) {
  context_.counters.timeouts.add();
  if (const Job* job = connection.jobs.first()) job->worker->counters.overruns.add();
  connection.error = -ETIMEDOUT;
  connections_.end(connection, true);
}

}  // namespace pentaloop
