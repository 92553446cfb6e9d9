#include "http/http.h"

#include "net/inbox.h"

namespace pentaloop {
namespace {

// A lock-step loop that others wait for closes a connection that has been idle this long. Any sooner, and the
// close would often cross the client's next request.
constexpr Micros kYieldAfter = 200 * kMillisecond;
// A client that has just paid for a handshake is about to send, from however far away.
constexpr Micros kYieldUnusedTlsAfter = kSecond;

Micros yieldTime(const Connection& connection) {
  return connection.wroteAt +
         (connection.encrypted && connection.http.headAt != 0 ? kYieldUnusedTlsAfter : kYieldAfter);
}

}  // namespace

Http::Http(Context& context, Connections& connections, Dispatcher& dispatcher, WebSocket& websocket, int inbox)
    : context_(context), connections_(connections), dispatcher_(dispatcher), websocket_(websocket), inbox_(inbox) {}

void Http::onOpen(Connection& connection) {
  connection.http = {};
  connection.http.headAt = context_.now;
}

void Http::onRefused(Connection& connection) {
  onOpen(connection);
  reject(connection, 503);
}

// A FIN does not tell a client that has gone from one that has only finished sending. Sending does: the first
// answers with a reset. Every reply starts with an H, so that byte can go ahead.
void Http::onPeerEnd(Connection& connection) {
  Job* job = connection.jobs.first();
  if (!job || job->exchange.ended) return;
  if (!job->exchange.begun && !connection.http.probed) {
    connections_.write(connection, "H");
    connection.http.probed = true;
  }
  // Nothing can be slipped into a stream, and one that is quiet would never find out.
  if (job->exchange.unsized && job->worker) dispatcher_.notify(*job->worker, Record::of(Kind::kAbort, job->id, 0));
}

void Http::onInputEnd(Connection& connection) {
  if (connection.http.body != Body::kNone) endBody(connection, {}, Fault::kClientGone);
  connection.http.finished = true;
  advance(connection);
}

void Http::onReleased(Job& job, Fault fault) {
  Connection& connection = *job.connection;
  if (connection.phase == Connection::Phase::kClosed) return dispatcher_.destroyJob(job);
  job.waiter = nullptr;
  if (!job.exchange.begun) {
    const bool overran = context_.now >= deadlineAfter(job.startedAt, context_.timeouts.handler);
    answer(connection, &job, job.exchange, fault == Fault::kOverloaded ? 503 : overran ? 504 : 500);
  } else if (!job.exchange.ended) {
    cutShort(job);
  }
  if (&job == connection.jobs.last() && connection.http.body != Body::kNone) {
    connection.http.body = Body::kDiscarded;
    connection.readAt = context_.now;
  }
  advance(connection);
  // No more is coming for this turn's write, and its buffer is better used again while it is in cache.
  if (connection.jobs.empty() && connection.input.empty() && &connection != reading_) connections_.flush(connection);
}

// Lets replies out in the order of their requests.
void Http::advance(Connection& connection) {
  while (!connection.jobs.empty() && connection.jobs.first()->state == Job::State::kReleased) {
    const bool closes = connection.jobs.first()->exchange.closes;
    dispatcher_.destroyJob(*connection.jobs.first());
    if (closes) return finish(connection);
    Job* next = connection.jobs.first();
    if (!next || next->output.empty() || !connection.open()) continue;
    connection.parkedBytes -= next->output.size;
    context_.pool.splice(connection.output, next->output);
    connections_.markDirty(connection);
  }
  if (connection.jobs.empty() && connection.http.finished) return finish(connection);
  if (context_.timeouts.handler != 0 && !connection.jobs.empty()) connections_.arm(connection, deadline(connection));
  connections_.resume(connection);
}

void Http::finish(Connection& connection) {
  connections_.end(connection, connection.lingers || connection.http.body != Body::kNone || !connection.input.empty());
}

void Http::onFlushed(Connection& connection) {
  Job* job = connection.jobs.first();
  if (job && job->waiter) dispatcher_.notify(*std::exchange(job->waiter, {}), Record::of(Kind::kDrain, {}, job->token));
  if ((context_.mode != Mode::kServing || context_.lockStep) && isIdle(connection)) onIdle(connection);
}

void Http::onStop(Connection& connection, bool) {
  if (isIdle(connection)) onIdle(connection);
}

bool Http::isIdle(const Connection& connection) const {
  return connection.open() && connection.jobs.empty() && connection.input.empty() && connection.output.empty() &&
         connection.http.body == Body::kNone && &connection != reading_;
}

// Whether the connection is not to be kept alive. A TLS session cannot go to a newer loop.
bool Http::yields(const Connection& connection) const {
  return context_.mode == Mode::kYielding || (context_.mode == Mode::kHandingOver && connection.encrypted);
}

void Http::onIdle(Connection& connection) {
  if (context_.lockStep) context_.counters.idleSince.set(connection.wroteAt);
  if (yields(connection)) return connections_.arm(connection, yieldTime(connection));
  if (context_.mode == Mode::kClosing) connections_.end(connection, false);
  if (context_.mode != Mode::kHandingOver) return;
  // Closing would cross a request now and then. So the socket goes to a newer loop, with any that it holds.
  const Note note = connection.http.headAt == 0 ? Note::kKeptAlive : Note::kResumed;
  const int result = sendNote(inbox_, note, connection.fd.get(), connection.peer);
  if (result == 0) return connections_.drop(connection, 0);
  const bool passing = result == -EAGAIN || result == -ENOBUFS || result == -ETOOMANYREFS;
  passing ? connections_.defer(connection) : connections_.end(connection, false);
}

Micros Http::handlerDeadline(const Connection& connection) const {
  const Job* job = connection.jobs.first();
  // The time that a client takes over its body is not the handler's.
  if (!job || job->exchange.begun || job == readerOf(connection)) return kNever;
  return deadlineAfter(job->state == Job::State::kStarted ? job->startedAt : context_.now, context_.timeouts.handler);
}

Micros Http::deadline(const Connection& connection) const {
  const HttpState& state = connection.http;
  const Timeouts& timeouts = context_.timeouts;
  if (state.body == Body::kWanted || state.body == Body::kDiscarded) {
    return std::min(deadlineAfter(connection.readAt, timeouts.body), handlerDeadline(connection));
  }
  // A handler that has replied, and keeps a body without reading it, does not keep the connection for ever.
  if (!connection.jobs.empty() && !connection.jobs.first()->exchange.ended) return handlerDeadline(connection);
  if (connection.queue == Connection::Queue::kDeferred) return kNever;
  if (yields(connection) && isIdle(connection)) return yieldTime(connection);
  if (state.headAt != 0) return deadlineAfter(std::max(state.headAt, connection.wroteAt), timeouts.head);
  return deadlineAfter(std::max(connection.wroteAt, state.body == Body::kNone ? 0 : connection.readAt), timeouts.idle);
}

void Http::onTimeout(Connection& connection) {
  const bool yielded = yields(connection) && isIdle(connection);
  if (handlerDeadline(connection) <= context_.now) {
    Job& job = *connection.jobs.first();
    job.worker->counters.overruns.add();
    job.exchange.closes = true;
    answer(connection, &job, job.exchange, 504);
    connections_.end(connection, true);
    dispatcher_.abort(job);
  } else if (connection.http.body == Body::kWanted || connection.http.body == Body::kDiscarded) {
    endBody(connection, {}, Fault::kBodyTimeout);
  } else if (connection.http.headAt != 0 && !yielded) {
    reject(connection, 408);
  } else {
    return connections_.end(connection, connection.http.body != Body::kNone);
  }
  context_.counters.timeouts.add();
}

void Http::onClose(Connection& connection) {
  if (context_.lockStep) context_.counters.idleSince.set(0);
  for (Job* next = connection.jobs.first(); next;) {
    Job& job = *std::exchange(next, Siblings::after(*next));
    connection.parkedBytes -= job.output.size;
    context_.pool.clear(job.output);
    job.state == Job::State::kReleased ? dispatcher_.destroyJob(job) : dispatcher_.abort(job);
  }
}

}  // namespace pentaloop
