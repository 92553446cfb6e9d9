#include "http/http1/writer.h"

#include "sys/socket_options.h"

namespace pentaloop {

using Body = HttpState::Body;

void Http1Writer::emit(Stream& stream, Bytes bytes) {
  Connection& connection = *stream.connection;
  if (bytes.empty() || !connection.open()) return;
  if (!isFirst(stream)) {
    if (!context_.pool.append(stream.parked, bytes)) return connections_.drop(connection, -ENOBUFS);
    connection.parkedBytes += bytes.size();
    return connections_.markDirty(connection);
  }
  if (std::exchange(connection.http.probed, false)) bytes.remove_prefix(1);
  connections_.send(connection, bytes);
}

// RFC 9110, 15.2: an HTTP/1.0 client must get none.
void Http1Writer::sendInterim(Stream& stream, Bytes head) {
  if (!stream.legacy) emit(stream, head);
}

void Http1Writer::sendHead(Stream& stream, http::ReplyHead head, Bytes headers) {
  Connection& connection = *stream.connection;
  if (stream.legacy && head.delimiting == http::Delimiting::kChunked) head.delimiting = http::Delimiting::kUnstated;
  if (stream.unsized && stream.legacy) {
    // Only a close ends this reply, and the kernel would make an orderly one for a process that is killed.
    connection.resets = true;
    sys::resetOnClose(connection.fd.get());
  }
  const bool isLast = stream.job == connection.jobs.last() && connections_.idleEviction().endsKeepAlive(connection);
  if (head.status != 101) {
    if (isLast || (stream.unsized && stream.legacy)) stream.closes = connection.lingers = true;
    if (stream.closes) connection.http.finished = true;
    head.persistence = stream.closes   ? http::Persistence::kClose
                       : stream.legacy ? http::Persistence::kKeepAlive
                                       : http::Persistence::kUnstated;
  }
  Bytes lines = lines_.lines(head, headers.empty());
  if (headers.empty()) return emit(stream, lines);
  if (stream.phrased) {
    takeLine(lines);
    emit(stream, takeLine(headers));
  }
  emit(stream, lines);
  emit(stream, headers);
  emit(stream, "\r\n");
}

void Http1Writer::sendBody(Stream& stream, Bytes bytes, bool last) {
  if (!stream.unsized || stream.legacy) return emit(stream, bytes);
  if (!bytes.empty()) {
    emit(stream, lines_.chunkSize(bytes.size()));
    emit(stream, bytes);
    emit(stream, "\r\n");
  }
  if (last) emit(stream, "0\r\n\r\n");
}

// A chunk would have to state its size first.
void Http1Writer::offerBody(Stream& stream, Bytes& bytes) {
  if (isFirst(stream) && !stream.unsized) connections_.offer(*stream.connection, bytes);
}

void Http1Writer::sendFile(Stream& stream, FileSegment segment) {
  Connection& connection = *stream.connection;
  const uint32_t size = segment.size;
  if (!context_.pool.append(isFirst(stream) ? connection.output : stream.parked, std::move(segment))) {
    return connections_.drop(connection, -ENOBUFS);
  }
  if (!isFirst(stream)) connection.parkedBytes += size;
  connections_.markDirty(connection);
}

// HTTP/1.0 has no place for them.
void Http1Writer::sendTrailers(Stream& stream, Bytes trailers) {
  if (stream.legacy) return;
  for (const Bytes part : {Bytes("0\r\n"), trailers, Bytes("\r\n")}) emit(stream, part);
}

void Http1Writer::cutShort(Stream& stream) {
  Connection& connection = *stream.connection;
  stream.closes = connection.lingers = connection.http.finished = true;
  // An orderly close would pass for the end of such a reply.
  if (stream.unsized && stream.legacy) connections_.drop(connection, -ECONNABORTED);
}

void Http1Writer::wantBody(Stream& stream) {
  Connection& connection = *stream.connection;
  if (stream.job != connection.jobs.last() || connection.http.body != Body::kWaiting) return;
  connection.http.body = Body::kWanted;
  connection.readAt = context_.now;
  connections_.resume(connection);
}

// A client that has gone answers any byte with a reset. Every reply starts with an H, so that one can go ahead.
void Http1Writer::probe(Connection& connection) {
  Job* job = connection.jobs.first();
  if (!job || Stream::of(*job).ended || Stream::of(*job).malformed) return;
  if (!Stream::of(*job).begun && !connection.http.probed) {
    connections_.write(connection, "H");
    connection.http.probed = true;
  }
  if (!Stream::of(*job).unsized) return;
  // The next chunk's size may begin with a zero (RFC 9112, 7.1). Nothing can be slipped into a stream of HTTP/1.0.
  if (!Stream::of(*job).legacy) connections_.write(connection, "0");
  if (job->worker) job->worker->notify(Record::of(Kind::kAbort, job->id, fields::Toggle{false}));
}

void Http1Writer::onReleased(Stream& stream) {
  Connection& connection = *stream.connection;
  if (connection.phase == Connection::Phase::kClosed) return destroy(stream);
  if (stream.job == connection.jobs.last() && connection.http.body != Body::kNone) {
    connection.http.body = Body::kDiscarded;
    connection.readAt = context_.now;
  }
  advance(connection);
  // No more is coming for this turn's write, and its buffer is better used again while it is in cache.
  if (connection.jobs.empty() && connection.input.empty() && !connection.http.reading) connections_.flush(connection);
}

void Http1Writer::advance(Connection& connection) {
  while (!connection.jobs.empty() && connection.jobs.first()->state == Job::State::kReleased) {
    const bool closes = Stream::of(*connection.jobs.first()).closes;
    destroy(Stream::of(*connection.jobs.first()));
    if (closes) return finish(connection);
    Chain* parked = connection.jobs.empty() ? nullptr : &Stream::of(*connection.jobs.first()).parked;
    if (!parked || parked->empty() || !connection.open()) continue;
    connection.parkedBytes -= parked->size;
    context_.pool.splice(connection.output, *parked);
    connections_.markDirty(connection);
  }
  if (connection.jobs.empty() && connection.http.finished) return finish(connection);
  if (context_.timeouts.handler != 0 && !connection.jobs.empty()) {
    connections_.arm(connection, connection.protocol->deadline(connection));
  }
  connections_.resume(connection);
}

void Http1Writer::finish(Connection& connection) {
  connections_.end(connection, connection.lingers || connection.http.body != Body::kNone || !connection.input.empty());
}

void Http1Writer::abandon(Connection& connection) {
  for (Job* next = connection.jobs.first(); next;) {
    Job& job = *std::exchange(next, Siblings::after(*next));
    dropParked(Stream::of(job));
    job.state == Job::State::kReleased ? destroy(Stream::of(job)) : jobs_.abort(job);
  }
}

void Http1Writer::dropParked(Stream& stream) {
  stream.connection->parkedBytes -= stream.parked.size;
  context_.pool.clear(stream.parked);
}

void Http1Writer::destroy(Stream& stream) {
  Connection& connection = *stream.connection;
  dropParked(stream);
  jobs_.destroy(*stream.job);
  connections_.onJobGone(connection);
}

}  // namespace pentaloop
