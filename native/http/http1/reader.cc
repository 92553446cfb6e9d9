#include "http/http1/reader.h"

namespace pentaloop {
namespace {

using Body = HttpState::Body;

constexpr uint16_t kMaxPipelined = 32;
// An incomplete head is parsed whenever more of it comes, so that nonsense is refused at once. Past this size
// that would take quadratic time, and only its end is looked for.
constexpr size_t kReparsedBytes = 1024;

bool hasBody(const http::Head& head) { return head.chunked || head.contentLength > 0; }

void expectBody(HttpState& state, const http::Head& head, Body body) {
  state.body = body;
  state.bodyBytes = head.contentLength;
  state.chunked = head.chunked;
  state.decoder = {};
}

}  // namespace

bool Http1Reader::wantsInput(const Connection& connection) {
  const HttpState& state = connection.http;
  if (!connection.open()) return false;
  if (state.body != Body::kNone) return state.body != Body::kWaiting;
  if (state.headWaits && !connection.jobs.empty()) return false;
  return !state.finished && connection.jobCount < kMaxPipelined &&
         connection.output.size + connection.parkedBytes < Connections::kHighWaterBytes;
}

void Http1Reader::read(Connection& connection, Bytes& input) {
  connection.http.reading = true;
  while (!input.empty() && wantsInput(connection)) {
    if (connection.http.body != Body::kNone) {
      takeBody(connection, input);
    } else if (!takeRequest(connection, input)) {
      break;
    }
  }
  connection.http.reading = false;
  if (std::exchange(takenOver_, false)) {
    connection.protocol = taker_;
    return taker_->onOpen(connection);
  }
  // It may be idle now, without anything to write that would have it looked at.
  if (connection.jobs.empty()) connections_.markDirty(connection);
}

Stream Http1Reader::streamFor(Connection& connection, const http::Head& head) {
  return {.framing = &writer_,
          .connection = &connection,
          .arrivedAt = context_.now,
          .headOnly = head.method == "HEAD",
          .closes = !head.keepAlive,
          .legacy = head.legacy};
}

bool Http1Reader::findHead(Connection& connection, Bytes& input, http::Head& head) {
  HttpState& state = connection.http;
  // RFC 9112, 2.2: some clients send an empty line after a body.
  while (input.starts_with("\r\n")) input.remove_prefix(2);
  if (input.empty() || input == "\r") return false;
  const size_t limit = context_.limits.headerBytes;
  const bool stillIncomplete = state.headBytes > kReparsedBytes && input.size() < limit &&
                               input.find("\r\n\r\n", state.headBytes - 3) == Bytes::npos;
  const int status = stillIncomplete ? http::kIncomplete : http::parseHead(input, limit, head);
  state.headBytes = status == http::kIncomplete ? input.size() : 0;
  const bool connects = status == 501 && head.method == "CONNECT";
  const bool isNodes = takeOver_.refused && status != http::kParsed && status != http::kIncomplete;
  if (isNodes || (connects && takeOver_.connect) ||
      (status == http::kParsed && head.asksUpgrade && takeOver_.upgrade)) {
    state.headWaits = !connection.jobs.empty();
    takenOver_ = !state.headWaits && requests_.placeTakenOver(connection, head.target, input);
    return false;
  }
  if (status == http::kIncomplete) {
    if (state.headAt == 0) state.headAt = context_.now;
  } else if (status != http::kParsed && rejectHead(connection, status, input, head)) {
    input = {};
  }
  return status == http::kParsed;
}

// False if the input has to wait.
bool Http1Reader::takeRequest(Connection& connection, Bytes& input) {
  HttpState& state = connection.http;
  http::Head head = requests_.newHead();
  if (!findHead(connection, input, head)) return false;
  state.headAt = 0;
  head.asksWebSocket &= upgrades_ && !hasBody(head);
  if (head.asksWebSocket) {
    state.headWaits = !connection.jobs.empty();
    if (state.headWaits) return false;
    // Whatever the reply, what follows may be frames.
    head.keepAlive = false;
  }

  const Requests::Plan plan = requests_.planFor(head, connection, &connection);
  if (plan.admission.verdict == Verdict::kWait) {
    connections_.defer(connection);
    return false;
  }
  if (plan.status == 413) {
    reject(connection, plan.status, head);
    return false;
  }
  state.finished = !head.keepAlive;
  if (plan.admission.verdict == Verdict::kRefuse) {
    input.remove_prefix(head.size);
    if (hasBody(head)) expectBody(state, head, Body::kDiscarded);
    // A client that withholds its body may or may not send it now, so nothing after it can be trusted.
    if (hasBody(head) && head.expectsContinue) head.keepAlive = false;
    answerAlone(streamFor(connection, head), plan.status, plan.fixed);
    return true;
  }

  Stream& stream = *requests_.keep(streamFor(connection, head));
  const bool whole = !head.chunked && head.contentLength <= input.size() - head.size;
  if (!whole) expectBody(state, head, Body::kWaiting);
  if (!whole && requests_.continues(head)) writer_.emit(stream, "HTTP/1.1 100 Continue\r\n\r\n");
  if (connection.peerEnded && stream.job == connection.jobs.first()) writer_.probe(connection);
  requests_.submit(stream, plan, head, takeFront(input, head.size + (whole ? head.contentLength : 0)), whole);
  return true;
}

// Answers a request that no worker sees. It takes a job only to wait for its turn.
void Http1Reader::answerAlone(Stream stream, int status, const FixedReply* fixed) {
  Connection& connection = *stream.connection;
  Stream* placed = connection.jobs.empty() ? &stream : requests_.keep(stream);
  if (!placed) return connections_.drop(connection, -ENOBUFS);
  fixed ? replies_.answer(*placed, *fixed) : replies_.answer(*placed, status);
  if (!placed->job && placed->closes) writer_.finish(connection);
}

void Http1Reader::reject(Connection& connection, int status, const http::Head& head) {
  Stream stream = streamFor(connection, head);
  stream.closes = connection.lingers = true;
  answerAlone(stream, status);
}

bool Http1Reader::rejectHead(Connection& connection, int status, Bytes bytes, const http::Head& head) {
  Admission admission{Verdict::kRefuse};
  if (requests_.needs().hearsErrors && status != 417) {
    // The listener closes the socket, which must not cut the replies before this one.
    connection.http.headWaits = !connection.jobs.empty();
    if (connection.http.headWaits) return false;
    admission = requests_.sockets().admitMalformed();
  }
  if (admission.verdict == Verdict::kWait) {
    connections_.defer(connection);
    return false;
  }
  Stream* stream = admission.verdict == Verdict::kAdmit ? requests_.keep(streamFor(connection, head)) : nullptr;
  if (!stream) {
    reject(connection, status, head);
    return true;
  }
  stream->malformed = stream->closes = connection.lingers = connection.http.finished = true;
  requests_.sockets().submitMalformed(*stream->job, admission.worker, status, bytes);
  return true;
}

Job* Http1Reader::readerOf(const Connection& connection) {
  Job* job = connection.jobs.last();
  return connection.http.body == Body::kWanted && job->ordered ? job : nullptr;
}

void Http1Reader::takeBody(Connection& connection, Bytes& input) {
  HttpState& state = connection.http;
  Bytes data;
  if (state.chunked) {
    data = decodeChunks(connection, input);
    if (state.decoder.failed()) return endBody(connection, {}, Fault::kBadBody);
    if (state.bodyBytes > context_.limits.bodyBytes) return endBody(connection, {}, Fault::kBodyTooLarge);
    if (Job* job = readerOf(connection)) requests_.passTrailers(Stream::of(*job), trailers_);
  } else {
    data = takeFront(input, state.bodyBytes);
    state.bodyBytes -= data.size();
  }
  if (state.chunked ? state.decoder.done() : state.bodyBytes == 0) return endBody(connection, data, Fault::kNone);
  Job* job = readerOf(connection);
  if (!job || data.empty()) return;
  state.body = Body::kWaiting;
  requests_.passBody(Stream::of(*job), data, false);
}

// Joins the chunks, so that small ones do not cost a round trip each.
Bytes Http1Reader::decodeChunks(Connection& connection, Bytes& input) {
  http::ChunkedDecoder& decoder = connection.http.decoder;
  char* const start = reinterpret_cast<char*>(decoded_.data());
  char* end = start;
  trailers_.clear();
  while (!input.empty() && !decoder.done() && !decoder.failed()) {
    const Bytes data = decoder.next(input, &trailers_);
    end = std::copy(data.begin(), data.end(), end);
  }
  connection.http.bodyBytes += end - start;
  return {start, end};
}

void Http1Reader::endBody(Connection& connection, Bytes data, Fault fault) {
  Job* job = readerOf(connection);
  connection.http.body = Body::kNone;
  if (fault != Fault::kNone) {
    if (fault == Fault::kBodyTooLarge) context_.counters.refusals.add();
    connection.http.finished = connection.lingers = true;
    if (!connection.jobs.empty()) Stream::of(*connection.jobs.last()).closes = true;
  }
  if (job) requests_.passBody(Stream::of(*job), data, true, fault);
  if (connection.output.empty()) connection.wroteAt = context_.now;
  writer_.advance(connection);
}

}  // namespace pentaloop
