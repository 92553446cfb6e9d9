#include "http/http1/http1.h"

namespace pentaloop {

using Body = HttpState::Body;

void Http1::onOpen(Connection& connection) {
  connection.http = {.headAt = context_.now};
  if (requests_.needs().hearsConnections && connection.counted) requests_.sockets().announce(connection);
  if (http2_ && connection.encrypted && connection.tls->session->protocol() == "h2") http2_->onOpen(connection);
}

void Http1::onInput(Connection& connection, Bytes& input) {
  // RFC 9113, 3.3: a client that knows of the server starts with what looks like a request line. Part of it waits
  // as any other would.
  const bool isFirst = http2_ && connection.http.headAt != 0 && connection.jobs.empty() && !connection.encrypted;
  isFirst&& input.starts_with("PRI * HTTP/2.0\r\n") ? http2_->onOpen(connection) : reader_.read(connection, input);
}

void Http1::onRefused(Connection& connection) {
  onOpen(connection);
  reader_.reject(connection, 503);
}

void Http1::onInputEnd(Connection& connection) {
  if (connection.http.body != Body::kNone) reader_.endBody(connection, {}, Fault::kClientGone);
  if (requests_.needs().hearsErrors && connection.http.headBytes > 0 && !connection.http.finished) {
    // If that has to wait, the end is reported again.
    connection.endReported = reader_.rejectHead(connection, 400, {});
    return;
  }
  connection.http.finished = true;
  writer_.advance(connection);
}

// It can only be Disconnect.
void Http1::onConnectionRecord(Connection& connection, Worker&, const Record& record) {
  if (record.has(kFail)) return connections_.drop(connection, -ECONNRESET);
  connection.http.finished = connection.lingers = true;
  if (Job* job = connection.jobs.last()) Stream::of(*job).closes = true;
  writer_.advance(connection);
}

void Http1::onFlushed(Connection& connection) {
  Job* job = connection.jobs.first();
  if (job && job->waiter) std::exchange(job->waiter, {})->tellDrained(job->token, false);
  if (job && Stream::of(*job).sentByLoop) job->owner->onDrained(*job);
}

Awaited Http1::awaits(const Connection& connection) const {
  const HttpState& state = connection.http;
  const bool idle = connection.jobs.empty() && connection.input.empty() && connection.output.empty() &&
                    state.body == Body::kNone && !state.reading;
  return !idle ? Awaited::kNothing : state.headAt != 0 ? Awaited::kFirstRequest : Awaited::kNextRequest;
}

Micros Http1::handlerDeadline(const Connection& connection) const {
  Job* job = connection.jobs.first();
  return !job || job == Http1Reader::readerOf(connection) ? kNever : replies_.handlerDeadline(Stream::of(*job));
}

Micros Http1::deadline(const Connection& connection) const {
  const HttpState& state = connection.http;
  const Timeouts& timeouts = context_.timeouts;
  if (state.body == Body::kWanted || state.body == Body::kDiscarded) {
    return std::min(deadlineAfter(connection.readAt, timeouts.body), handlerDeadline(connection));
  }
  // A handler that has replied, and keeps a body without reading it, does not keep the connection for ever.
  if (!connection.jobs.empty() && !Stream::of(*connection.jobs.first()).ended) return handlerDeadline(connection);
  if (connection.queue == Connection::Queue::kDeferred) return kNever;
  if (state.headAt != 0) return deadlineAfter(std::max(state.headAt, connection.wroteAt), timeouts.head);
  return deadlineAfter(std::max(connection.wroteAt, state.body == Body::kNone ? 0 : connection.readAt), timeouts.idle);
}

void Http1::onTimeout(Connection& connection) {
  if (handlerDeadline(connection) <= context_.now) {
    Job& job = *connection.jobs.first();
    Stream::of(job).closes = true;
    replies_.onOverrun(Stream::of(job));
    connections_.end(connection, true);
    return jobs_.abort(job);
  }
  if (connection.http.body == Body::kWanted || connection.http.body == Body::kDiscarded) {
    reader_.endBody(connection, {}, Fault::kBodyTimeout);
  } else if (connection.http.headAt != 0) {
    // A deadline cannot wait for the app.
    if (!connection.jobs.empty() || !reader_.rejectHead(connection, 408, {})) reader_.reject(connection, 408);
  } else {
    return connections_.end(connection, connection.http.body != Body::kNone);
  }
  context_.counters.timeouts.add();
}

}  // namespace pentaloop
