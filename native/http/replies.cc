#include "http/replies.h"

namespace pentaloop {

using http::Delimiting;

// Every reply starts here, unless it is raw.
void Replies::begin(Stream& stream, http::ReplyHead head, Bytes headers) {
  const bool neverHasBody = head.status == 101 || head.status == 204 || head.status == 304;
  if (neverHasBody) head.delimiting = Delimiting::kUnstated;
  stream.begun = true;
  stream.bodyless = neverHasBody || stream.headOnly;
  stream.unsized = head.delimiting == Delimiting::kChunked && !stream.bodyless;
  stream.framing->sendHead(stream, head, headers);
  count(stream, head);
}

inline void Replies::count(const Stream& stream, const http::ReplyHead& head) {
  Counters& counters = context_.counters;
  counters.requests.add();
  if (log_) log_->onReply(stream, head, context_.now);
  tally_.onReply(stream.job, head.status, context_.now - stream.arrivedAt);
  if (head.status == 101) return;
  Counter& good = head.status < 300 ? counters.status2xx : counters.status3xx;
  (head.status < 400 ? good : head.status < 500 ? counters.status4xx : counters.status5xx).add();
  counters.replyTimes.record(context_.now - stream.arrivedAt);
}

void Replies::write(Stream& stream, Bytes bytes, bool last) {
  stream.ended = last;
  stream.framing->sendBody(stream, stream.bodyless ? Bytes() : bytes, last);
}

void Replies::writeRaw(Stream& stream, const Record& record) {
  if (!stream.raw) count(stream, {.status = static_cast<int>(record.as<fields::Output>().token)});
  stream.raw = true;
  // An interim reply is the same to the framing: bytes that go out in their turn, as they are.
  stream.legacy = false;
  stream.framing->sendInterim(stream, record.payload());
}

void Replies::fail(Stream& stream) {
  stream.begun = stream.ended = true;
  stream.framing->cutShort(stream);
}

void Replies::answer(Stream& stream, int status) {
  const Bytes body = http::reasonOf(status);
  const http::ReplyHead head{.status = status, .type = http::BodyType::kText, .length = body.size()};
  begin(stream, head, status == 503 ? "Retry-After: 1\r\n" : "");
  write(stream, body, true);
}

void Replies::answer(Stream& stream, const FixedReply& reply) {
  begin(stream, {.status = reply.status, .type = reply.type, .dated = reply.dated, .length = reply.body.size()},
        reply.headers);
  write(stream, reply.body, true);
}

Micros Replies::handlerDeadline(const Stream& stream) const {
  const Job& job = *stream.job;
  if (stream.begun || stream.raw) return kNever;
  return deadlineAfter(job.state == Job::State::kStarted ? job.startedAt : context_.now, context_.timeouts.handler);
}

void Replies::onOverrun(Stream& stream) {
  stream.job->worker->counters.overruns.add();
  context_.counters.timeouts.add();
  if (!answerOverrun || !answerOverrun(stream)) answer(stream, 504);
}

void Replies::onJobRecord(Job& job, const Record& record) {
  Stream& stream = Stream::of(job);
  const Kind kind = record.kind();
  const bool open = stream.connection->open();
  Bytes bytes = record.has(kLent) ? job.worker->channel->lent : record.payload();
  if (kind == Kind::kSwitch) {
    if (open) begin(stream, {.status = 101, .dated = record.has(kDated)}, bytes);
    return stream.framing->switchProtocols(stream, record.as<fields::Switch>().ticket, record.has(kDeflated));
  }
  if (!open || kind == Kind::kKey) return;
  if (kind == Kind::kWant) return stream.framing->wantBody(stream);
  if (stream.ended) return;
  if (kind == Kind::kOffer) {
    if (stream.begun && !stream.bodyless) stream.framing->offerBody(stream, job.worker->channel->lent);
    return;
  }
  // Its worker has been ended between the record and the loan.
  if (record.has(kLent) && bytes.empty()) return fail(stream);
  if (kind == Kind::kReply && !stream.begun) {
    const auto reply = record.as<fields::Reply>();
    const Bytes headers = record.payload().substr(0, reply.headerBytes);
    if (!record.has(kLent)) bytes.remove_prefix(headers.size());
    stream.phrased = record.has(kPhrased);
    if (record.has(kHangup)) stream.closes = stream.connection->lingers = true;
    begin(stream,
          {.status = reply.status,
           .type = static_cast<http::BodyType>(reply.bodyType),
           .dated = record.has(kDated),
           .delimiting = record.has(kSized) || record.has(kLast) ? Delimiting::kLength : Delimiting::kChunked,
           .length = record.has(kSized) ? reply.length : bytes.size()},
          addedLines_.empty() ? headers : joinedLines_.assign(headers).append(addedLines_));
  }
  if (record.has(kFail)) return fail(stream);
  if (!stream.begun) {
    if (kind == Kind::kInterim) stream.framing->sendInterim(stream, bytes);
    if (kind == Kind::kRaw) writeRaw(stream, record);
    if (kind == Kind::kFile) onFile(job, record);
    return;
  }
  if (kind == Kind::kInterim) return;
  if (kind == Kind::kTrailers) {
    if (!stream.unsized) return write(stream, {}, true);
    stream.ended = true;
    return stream.framing->sendTrailers(stream, bytes);
  }
  write(stream, bytes, record.has(kLast));
  if (stream.ended || !record.has(kWantDrain)) return;
  job.waiter = job.worker;
  job.token = record.as<fields::Output>().token;
  stream.framing->awaitDrain(stream);
}

void Replies::onReleased(Job& job, Fault fault) {
  Stream& stream = Stream::of(job);
  job.waiter = nullptr;
  if (!stream.ended && stream.connection->phase != Connection::Phase::kClosed) {
    const bool overran = context_.now >= deadlineAfter(job.startedAt, context_.timeouts.handler);
    stream.begun || stream.raw ? fail(stream) : answer(stream, fault == Fault::kOverloaded ? 503 : overran ? 504 : 500);
  }
  stream.framing->onReleased(stream);
}

}  // namespace pentaloop
