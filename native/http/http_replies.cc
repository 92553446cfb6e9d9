#include "http/http.h"

namespace pentaloop {
namespace {

using http::Delimiting;
using http::Persistence;

}  // namespace

void Http::emit(Connection& connection, Job* job, Bytes bytes) {
  if (bytes.empty() || !connection.open()) return;
  if (job && job != connection.jobs.first()) {
    if (!context_.pool.append(job->output, bytes)) return connections_.drop(connection, -ENOBUFS);
    connection.parkedBytes += bytes.size();
    return connections_.markDirty(connection);
  }
  if (std::exchange(connection.http.probed, false)) bytes.remove_prefix(1);
  connections_.send(connection, bytes);
}

void Http::count(int status) {
  Counters& counters = context_.counters;
  counters.requests.add();
  if (status < 400) return (status < 300 ? counters.status2xx : counters.status3xx).add();
  (status < 500 ? counters.status4xx : counters.status5xx).add();
}

// Every reply starts here. `head.delimiting` is kLength or, for a length that is not known, kChunked.
void Http::begin(Connection& connection, Job* job, Exchange& exchange, http::ReplyHead head, Bytes headers) {
  const bool neverHasBody = head.status == 204 || head.status == 304;
  exchange.begun = true;
  exchange.bodyless = neverHasBody || exchange.headOnly;
  exchange.unsized = head.delimiting == Delimiting::kChunked && !exchange.bodyless;
  exchange.chunked = exchange.unsized && !exchange.legacy;
  if (neverHasBody || (head.delimiting == Delimiting::kChunked && exchange.legacy)) {
    head.delimiting = Delimiting::kUnstated;
  }
  const bool leaving = context_.mode == Mode::kClosing || yields(connection);
  if ((exchange.unsized && exchange.legacy) || (leaving && job == connection.jobs.last())) {
    exchange.closes = connection.lingers = true;
  }
  if (exchange.closes) connection.http.finished = true;
  head.persistence = exchange.closes   ? Persistence::kClose
                     : exchange.legacy ? Persistence::kKeepAlive
                                       : Persistence::kUnstated;
  emit(connection, job, writer_.lines(head, headers.empty()));
  if (!headers.empty()) {
    emit(connection, job, headers);
    emit(connection, job, "\r\n");
  }
  count(head.status);
  if (log_) log_->onReply(connection, job, exchange, head, context_.now);
  context_.counters.replyTimes.record(job ? context_.now - job->createdAt : 0);
}

void Http::emitBody(Connection& connection, Job* job, const Exchange& exchange, Bytes bytes) {
  if (exchange.bodyless || bytes.empty()) return;
  if (exchange.chunked) emit(connection, job, writer_.chunkSize(bytes.size()));
  emit(connection, job, bytes);
  if (exchange.chunked) emit(connection, job, "\r\n");
}

// Only for a reply of a stated length.
void Http::emitFile(Job& job, const Record& record) {
  Connection& connection = *job.connection;
  if (job.exchange.bodyless) return;
  uint32_t size = 0;
  record.payload().copy(reinterpret_cast<char*>(&size), sizeof size);
  FileSegment segment{.file = job.worker->channel->files().find(static_cast<int>(record.b)),
                      .offset = int64_t{record.d} << 32 | record.c,
                      .size = size};
  PENTALOOP_ASSERT(segment.file);
  const bool waits = &job != connection.jobs.first();
  if (!context_.pool.append(waits ? job.output : connection.output, std::move(segment))) {
    return connections_.drop(connection, -ENOBUFS);
  }
  if (waits) connection.parkedBytes += size;
  connections_.markDirty(connection);
}

// The loop's own reply, which says only its status.
void Http::answer(Connection& connection, Job* job, Exchange& exchange, int status) {
  const Bytes body = http::reasonOf(status);
  const http::ReplyHead head{.status = status, .type = http::BodyType::kText, .length = body.size()};
  begin(connection, job, exchange, head, status == 503 ? "Retry-After: 1\r\n" : "");
  emitBody(connection, job, exchange, body);
  exchange.ended = true;
}

// Answers a request that no worker sees. It takes a job only to wait for its turn.
void Http::answerAlone(Connection& connection, Exchange exchange, int status, const FixedRoute* route) {
  Job* job = nullptr;
  if (!connection.jobs.empty()) {
    job = dispatcher_.createJob(connection);
    if (log_) log_->onJob(job);
    if (!job) return connections_.drop(connection, -ENOBUFS);
  }
  if (route) {
    begin(connection, job, exchange, {.status = status, .type = route->type, .length = route->body.size()},
          route->headers);
    emitBody(connection, job, exchange, route->body);
    exchange.ended = true;
  } else {
    answer(connection, job, exchange, status);
  }
  if (job) job->exchange = exchange;
  if (!job && exchange.closes) finish(connection);
}

// Refuses a request whose end cannot be found, and with it the rest of the connection.
void Http::reject(Connection& connection, int status, Exchange exchange) {
  exchange.closes = connection.lingers = true;
  answerAlone(connection, exchange, status);
}

// The client must be able to tell that the reply is incomplete.
void Http::cutShort(Job& job) {
  Connection& connection = *job.connection;
  job.exchange.ended = job.exchange.closes = connection.lingers = connection.http.finished = true;
  if (job.exchange.unsized && !job.exchange.chunked) connections_.drop(connection, -ECONNABORTED);
}

void Http::switchProtocols(Job& job, const Record& record) {
  Connection& connection = *job.connection;
  const http::ReplyHead head{.status = 101, .dated = record.has(kDated), .delimiting = Delimiting::kUnstated};
  if (log_ && connection.open()) log_->onReply(connection, &job, job.exchange, head, context_.now);
  emit(connection, &job, writer_.lines(head));
  emit(connection, &job, record.payload());
  emit(connection, &job, "\r\n");
  context_.counters.requests.add();
  websocket_.adopt(job, record.a);
}

void Http::onJobRecord(Job& job, const Record& record) {
  if (record.kind() == Kind::kSwitch) return switchProtocols(job, record);
  Connection& connection = *job.connection;
  if (!connection.open()) return;
  Exchange& exchange = job.exchange;
  Bytes bytes = record.payload();

  if (record.kind() == Kind::kWant && &job == connection.jobs.last() && connection.http.body == Body::kWaiting) {
    connection.http.body = Body::kWanted;
    connection.readAt = context_.now;
    return connections_.resume(connection);
  }
  if (record.kind() == Kind::kReply && !exchange.begun) {
    const Bytes headers = takeFront(bytes, record.b);
    if (record.has(kHangup)) exchange.closes = connection.lingers = true;
    begin(connection, &job, exchange,
          {.status = static_cast<int>(record.a & 0xffff),
           .type = static_cast<http::BodyType>(record.a >> 16),
           .dated = record.has(kDated),
           .delimiting = record.has(kSized) || record.has(kLast) ? Delimiting::kLength : Delimiting::kChunked,
           .length = record.has(kSized) ? uint64_t{record.d} << 32 | record.c : bytes.size()},
          headers);
  }
  // The app hangs up without a reply.
  if (record.has(kFail)) exchange.begun = true;
  if (!exchange.begun || exchange.ended) return;
  record.kind() == Kind::kFile ? emitFile(job, record) : emitBody(connection, &job, exchange, bytes);
  if (record.has(kFail)) return cutShort(job);
  if (record.has(kLast)) {
    if (exchange.chunked) emit(connection, &job, "0\r\n\r\n");
    exchange.ended = true;
  } else if (record.has(kWantDrain)) {
    job.waiter = job.worker;
    job.token = record.a;
    connections_.markDirty(connection);
  }
}

}  // namespace pentaloop
