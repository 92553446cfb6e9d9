#include "duplex/duplex.h"

namespace pentaloop {
namespace {

// A connection's credit: how much may be with its worker before it is no longer read.
constexpr uint16_t kMaxUnhandledMessages = 64;
constexpr uint32_t kMaxUnhandledBytes = 256 * 1024;

}  // namespace

Record Duplex::eventOf(Kind kind, const Connection& connection, uint32_t detail) {
  return Record::of(kind, {}, connection.id.slot, connection.id.generation, detail);
}

void Duplex::announce(Job& job, const Record& record, Bytes payload) {
  Connection& connection = *job.connection;
  const auto [verdict, worker] = dispatcher_.admit(connection, job.bound);
  if (context_.timeouts.handler != 0 && connection.open()) {
    connections_.arm(connection, context_.now + context_.timeouts.handler);
  }
  dispatcher_.submit(job, worker, record, payload);
}

void Duplex::announce(Connection& connection, Kind kind) {
  Job& job = *dispatcher_.createJob(connection, true);
  job.bound = connection.stateful && kind != Kind::kOpen;
  Bytes peer = job.bound ? Bytes() : bytesOf(connection.peer);
  std::string withTls;
  if (kind == Kind::kOpen && connection.encrypted) {
    const TlsLink& link = *connection.tls;
    peer = withTls.append(peer).append(link.certificate).append("\n").append(link.session->protocol());
  }
  announce(job, eventOf(kind, connection, connection.error), peer);
}

bool Duplex::wantsInput(const Connection& connection) const {
  const TcpState& state = connection.tcp;
  return connection.open() && !state.paused && !state.finished && connection.jobCount < kMaxUnhandledMessages &&
         state.unhandledBytes < kMaxUnhandledBytes && connection.output.size < Connections::kHighWaterBytes;
}

void Duplex::onInput(Connection& connection, Bytes& input) {
  while (!input.empty() && wantsInput(connection) && takeMessage(connection, input)) {
  }
  if (context_.timeouts.handler != 0) connections_.arm(connection, context_.now + context_.timeouts.handler);
}

std::pair<Job*, Worker*> Duplex::admitMessage(Connection& connection, bool bound) {
  const auto [verdict, worker] = dispatcher_.admit(connection, bound);
  Job* job = verdict == Dispatcher::Verdict::kAdmit ? dispatcher_.createJob(connection) : nullptr;
  if (job) job->bound = bound;
  if (!job) connections_.defer(connection);
  return {job, worker};
}

void Duplex::submitMessage(Job& job, Worker* worker, const Record& record, Bytes peer, Bytes data) {
  if (record.has(kLast)) context_.counters.requests.add();
  job.inputBytes = data.size();
  job.connection->tcp.unhandledBytes += data.size();
  dispatcher_.submit(job, worker, record, peer, data);
}

void Duplex::conclude(Job& job) {
  Connection& connection = *job.connection;
  connection.tcp.unhandledBytes -= job.inputBytes;
  dispatcher_.destroyJob(job);
  // A worker claims a connection's messages as they come, and runs them one after another.
  if (Job* next = connection.jobs.first()) next->startedAt = context_.now;
  if (connection.open()) connections_.resume(connection);
}

void Duplex::noteWaiter(Connection& connection, Worker& worker, const Record& record) {
  if (!record.has(kWantDrain)) return;
  if (Job* waiter =
          connection.phase < Connection::Phase::kDoomed ? dispatcher_.createWaiter(worker, record.a) : nullptr) {
    connection.tcp.waiters.pushBack(*waiter);
    connections_.markDirty(connection);
  } else {
    connections_.drop(connection, -ENOBUFS);
    dispatcher_.notify(worker, Record::of(Kind::kDrain, {}, record.a, 1));
  }
}

void Duplex::tellWaiters(Connection& connection, bool closed) {
  while (Job* job = connection.tcp.waiters.popFront()) {
    if (job->waiter) dispatcher_.notify(*job->waiter, Record::of(Kind::kDrain, {}, job->token, closed));
    dispatcher_.destroyJob(*job);
  }
}

// Messages that have arrived are still handled. Only what they ask of stages is dropped.
void Duplex::onClose(Connection& connection) {
  tellWaiters(connection, true);
  if (connection.error != 0) {
    for (Job* job = connection.jobs.first(); job; job = Siblings::after(*job)) dispatcher_.abortCalls(*job);
  }
  if (connection.tcp.opened) announce(connection, Kind::kClose);
}

Micros Duplex::deadlineOf(const Connection& connection, Micros idle, bool midMessage) const {
  const Timeouts& timeouts = context_.timeouts;
  if (connection.tcp.paused) return kNever;
  if (const Job* job = connection.jobs.first()) {
    const bool started = job->state == Job::State::kStarted;
    return deadlineAfter(started ? std::max(job->startedAt, connection.wroteAt) : context_.now, timeouts.handler);
  }
  if (connection.queue == Connection::Queue::kDeferred) return kNever;
  const bool incomplete = midMessage || (connection.starved && !connection.input.empty());
  if (!incomplete || connection.inputEnded) return idle;
  return std::min(idle, deadlineAfter(connection.readAt, timeouts.body));
}

void Duplex::countTimeout(const Connection& connection) {
  context_.counters.timeouts.add();
  if (const Job* job = connection.jobs.first()) job->worker->counters.overruns.add();
}

}  // namespace pentaloop
