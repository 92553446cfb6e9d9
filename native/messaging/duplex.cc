#include "messaging/duplex.h"

#include "net/description.h"

namespace pentaloop {
namespace {

// A connection's credit: how much may be with its worker before it is no longer read.
constexpr uint16_t kMaxUnhandledMessages = 64;
constexpr uint32_t kMaxUnhandledBytes = 256 * 1024;

}  // namespace

Record Duplex::eventOf(Kind kind, const Connection& connection, int32_t detail) {
  return Record::of(kind, {}, fields::Event{connection.id, detail});
}

Job& Duplex::createJob(Connection& connection, bool bound) {
  Job& job = jobs_.create(this, &connection);
  job.bound = bound;
  new (job.attached) Event;
  return job;
}

void Duplex::announce(Job& job, const Record& record, Bytes payload) {
  Connection& connection = connectionOf(job);
  Worker* worker = destination_.admit(&connection, job.bound).worker;
  if (context_.timeouts.handler != 0 && connection.open()) {
    connections_.arm(connection, context_.now + context_.timeouts.handler);
  }
  destination_.submit(job, worker, record, payload);
}

void Duplex::announce(Connection& connection, Kind kind, bool placed) {
  const bool known = connection.stateful && kind != Kind::kOpen;
  Job& job = createJob(connection, known || placed);
  Bytes peer = known ? Bytes() : bytesOf(connection.peer);
  std::string withTls;
  if (kind == Kind::kOpen && connection.encrypted) {
    const TlsLink& link = *connection.tls;
    peer = withTls.append(peer).append(link.certificate).append("\n").append(link.session->protocol());
  }
  if (kind == Kind::kOpen && describes_) peer = withTls.assign(std::string(peer) + "\n" + describe(connection));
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
  const Admission admission = destination_.admit(&connection, bound);
  if (admission.verdict == Verdict::kAdmit && jobs_.hasRoom()) return {&createJob(connection, bound), admission.worker};
  connections_.defer(connection);
  return {};
}

void Duplex::submitMessage(Job& job, Worker* worker, const Record& record, Bytes peer, Bytes data) {
  if (record.has(kLast)) context_.counters.requests.add();
  Event::of(job).inputBytes = data.size();
  connectionOf(job).tcp.unhandledBytes += data.size();
  destination_.submit(job, worker, record, peer, data);
}

void Duplex::conclude(Job& job) {
  Connection& connection = connectionOf(job);
  connection.tcp.unhandledBytes -= Event::of(job).inputBytes;
  connection.parkedBytes -= Event::of(job).parked.size;
  context_.pool.clear(Event::of(job).parked);
  jobs_.destroy(job);
  connections_.onJobGone(connection);
  // A worker claims a connection's messages as they come, and runs them one after another.
  if (Job* next = connection.jobs.first()) next->startedAt = context_.now;
  if (connection.open()) connections_.resume(connection);
}

void Duplex::noteWaiter(Connection& connection, Worker& worker, const Record& record) {
  if (!record.has(kWantDrain)) return;
  const uint32_t token = record.as<fields::Output>().token;
  if (connection.phase >= Connection::Phase::kDoomed || !jobs_.hasRoom()) {
    connections_.drop(connection, -ENOBUFS);
    return worker.tellDrained(token, true);
  }
  // As a job it is bounded with the others, and forgets a worker that has gone.
  Job& note = jobs_.create(this);
  note.waiter = &worker;
  note.token = token;
  connection.tcp.waiters.pushBack(note);
  connections_.markDirty(connection);
}

void Duplex::tellWaiters(Connection& connection, bool closed) {
  while (Job* job = connection.tcp.waiters.popFront()) {
    if (job->waiter) job->waiter->tellDrained(job->token, closed);
    jobs_.destroy(*job);
  }
}

// Messages that have arrived are still handled. Only what they ask of stages is dropped.
void Duplex::onClose(Connection& connection) {
  tellWaiters(connection, true);
  if (connection.error != 0) {
    for (Job* job = connection.jobs.first(); job; job = Siblings::after(*job)) jobs_.abortCalls(*job);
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
