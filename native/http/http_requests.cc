#include <cstring>

#include "http/http.h"

namespace pentaloop {
namespace {

constexpr uint16_t kMaxPipelined = 32;
// An incomplete head is parsed whenever more of it comes, so that nonsense is refused at once. Past this size
// that would take quadratic time, and only its end is looked for.
constexpr size_t kReparsedBytes = 1024;

Exchange exchangeFor(const http::Head& head) {
  Exchange exchange;
  exchange.headOnly = head.method == "HEAD";
  exchange.legacy = head.legacy;
  exchange.closes = !head.keepAlive;
  return exchange;
}

bool hasBody(const http::Head& head) { return head.chunked || head.contentLength > 0; }

bool isAscii(Bytes bytes) {
  uint64_t bits = 0;
  for (uint64_t word = 0; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    bits |= word;
  }
  for (const char c : bytes) bits |= static_cast<uint8_t>(c);
  return (bits & 0x8080808080808080) == 0;
}

}  // namespace

void Http::setRoutes(std::vector<FixedRoute> routes) {
  routesByPath_.clear();
  routes_ = std::move(routes);
  for (const FixedRoute& route : routes_) routesByPath_.emplace(route.path, &route);
}

const FixedRoute* Http::findRoute(const http::Head& head) const {
  if (routes_.empty()) return nullptr;
  const auto [first, last] = routesByPath_.equal_range(head.target.substr(0, head.target.find('?')));
  for (auto entry = first; entry != last; ++entry) {
    if (entry->second->method == head.method || entry->second->method.empty()) return entry->second;
  }
  return nullptr;
}

bool Http::wantsInput(const Connection& connection) const {
  const HttpState& state = connection.http;
  if (!connection.open()) return false;
  if (state.body != Body::kNone) return state.body != Body::kWaiting;
  if (state.upgradeWaits && !connection.jobs.empty()) return false;
  return !state.finished && connection.jobCount < kMaxPipelined &&
         connection.output.size + connection.parkedBytes < Connections::kHighWaterBytes;
}

void Http::onInput(Connection& connection, Bytes& input) {
  reading_ = &connection;
  if (context_.lockStep) context_.counters.idleSince.set(0);
  while (!input.empty() && wantsInput(connection)) {
    if (connection.http.body != Body::kNone) {
      takeBody(connection, input);
    } else if (!takeRequest(connection, input)) {
      break;
    }
  }
  reading_ = nullptr;
  // It may be idle now, without anything to write that would have it looked at.
  if (connection.jobs.empty()) connections_.markDirty(connection);
}

bool Http::findHead(Connection& connection, Bytes& input, http::Head& head) {
  HttpState& state = connection.http;
  // RFC 9112, 2.2: some clients send an empty line after a body.
  while (input.starts_with("\r\n")) input.remove_prefix(2);
  if (input.empty() || input == "\r") return false;
  const size_t limit = context_.limits.headerBytes;
  const bool stillIncomplete = state.headBytes > kReparsedBytes && input.size() < limit &&
                               input.find("\r\n\r\n", state.headBytes - 3) == Bytes::npos;
  const int status = stillIncomplete ? http::kIncomplete : http::parseHead(input, limit, head);
  state.headBytes = status == http::kIncomplete ? input.size() : 0;
  if (status == http::kIncomplete) {
    if (state.headAt == 0) state.headAt = context_.now;
  } else if (status != http::kParsed) {
    reject(connection, status, exchangeFor(head));
  }
  return status == http::kParsed;
}

// False if the input has to wait.
bool Http::takeRequest(Connection& connection, Bytes& input) {
  http::Head head;
  if (!findHead(connection, input, head)) return false;
  connection.http.headAt = 0;
  head.asksWebSocket &= upgrades_ && !hasBody(head);
  if (head.asksWebSocket) {
    connection.http.upgradeWaits = !connection.jobs.empty();
    if (connection.http.upgradeWaits) return false;
    // Whatever the reply, what follows may be frames.
    head.keepAlive = false;
  }
  Exchange exchange = exchangeFor(head);
  if (head.contentLength > context_.limits.bodyBytes) {
    context_.counters.refusals.add();
    if (log_) log_->onRequest(head, context_.now);
    reject(connection, 413, exchange);
    return false;
  }

  const FixedRoute* route = head.asksWebSocket ? nullptr : findRoute(head);
  if (!route) {
    const auto [verdict, worker] = dispatcher_.admit(connection, false);
    if (verdict == Dispatcher::Verdict::kWait) {
      connections_.defer(connection);
      return false;
    }
    if (Job* job = verdict == Dispatcher::Verdict::kAdmit ? dispatcher_.createJob(connection) : nullptr) {
      job->exchange = exchange;
      if (log_) {
        log_->onRequest(head, context_.now);
        log_->onJob(job);
      }
      submit(*job, worker, head, input);
      return true;
    }
    context_.counters.refusals.add();
  }
  // A client that withholds its body may or may not send it now, so nothing after it can be trusted.
  if (hasBody(head) && head.expectsContinue) exchange.closes = true;
  consumeHead(connection, head, input, Body::kDiscarded);
  if (log_) log_->onRequest(head, context_.now);
  answerAlone(connection, exchange, route ? route->status : 503, route);
  return true;
}

void Http::consumeHead(Connection& connection, const http::Head& head, Bytes& input, Body body) {
  HttpState& state = connection.http;
  input.remove_prefix(head.size);
  state.finished = !head.keepAlive;
  if (!hasBody(head)) return;
  state.body = body;
  state.bodyBytes = head.contentLength;
  state.chunked = head.chunked;
  state.decoder = {};
}

// A body that has come whole goes with its head. Any other is read only as fast as the handler asks for it.
void Http::submit(Job& job, Worker* worker, const http::Head& head, Bytes& input) {
  Connection& connection = *job.connection;
  const bool whole = !head.chunked && head.contentLength <= input.size() - head.size;
  const Bytes message = input.substr(0, head.size + (whole ? head.contentLength : 0));
  consumeHead(connection, head, input, Body::kWaiting);
  if (whole) {
    input.remove_prefix(head.contentLength);
    connection.http.body = Body::kNone;
  } else if (head.expectsContinue) {
    emit(connection, &job, "HTTP/1.1 100 Continue\r\n\r\n");
  }
  if (connection.peerEnded && &job == connection.jobs.first()) onPeerEnd(connection);
  if (context_.timeouts.handler != 0) connections_.arm(connection, context_.now + context_.timeouts.handler);

  Record record = Record::of(Kind::kRequest, {}, head.method.size(), head.target.size(), head.size);
  record.with(kLast, whole).with(kUpgrade, head.asksWebSocket).with(kAscii, isAscii(message.substr(head.size)));
  record.with(kGet, head.method == "GET").with(kBare, head.target[0] == '/' && head.target.find('?') == Bytes::npos);
  if (connection.encrypted && !connection.tls->certificate.empty()) {
    // It goes behind the head, where nothing that the client sends can pass for it.
    certified_.assign(bytesOf(connection.peer)).append(message, 0, head.size);
    certified_.append(connection.tls->certificate).append("\n");
    record.c = certified_.size() - sizeof connection.peer;
    return dispatcher_.submit(job, worker, record, certified_, message.substr(head.size));
  }
  dispatcher_.submit(job, worker, record, bytesOf(connection.peer), message);
}

// The job whose worker has asked for more of the body, and has not forwarded the request since.
Job* Http::readerOf(const Connection& connection) {
  Job* job = connection.jobs.last();
  return connection.http.body == Body::kWanted && job->stage == 0 ? job : nullptr;
}

void Http::takeBody(Connection& connection, Bytes& input) {
  HttpState& state = connection.http;
  Bytes data;
  if (state.chunked) {
    data = decodeChunks(connection, input);
    if (state.decoder.failed()) return endBody(connection, {}, Fault::kBadBody);
    if (state.bodyBytes > context_.limits.bodyBytes) return endBody(connection, {}, Fault::kBodyTooLarge);
  } else {
    data = takeFront(input, state.bodyBytes);
    state.bodyBytes -= data.size();
  }
  if (state.chunked ? state.decoder.done() : state.bodyBytes == 0) return endBody(connection, data, Fault::kNone);
  Job* job = readerOf(connection);
  if (!job || data.empty()) return;
  state.body = Body::kWaiting;
  job->startedAt = context_.now;
  if (!dispatcher_.notify(*job->worker, Record::of(Kind::kData, job->id), data))
    connections_.drop(connection, -ENOBUFS);
}

// Joins the chunks, so that small ones do not cost a round trip each.
Bytes Http::decodeChunks(Connection& connection, Bytes& input) {
  http::ChunkedDecoder& decoder = connection.http.decoder;
  char* const start = reinterpret_cast<char*>(decoded_.data());
  char* end = start;
  while (!input.empty() && !decoder.done() && !decoder.failed()) {
    const Bytes data = decoder.next(input);
    end = std::copy(data.begin(), data.end(), end);
  }
  connection.http.bodyBytes += end - start;
  return {start, end};
}

void Http::endBody(Connection& connection, Bytes data, Fault fault) {
  Job* job = readerOf(connection);
  connection.http.body = Body::kNone;
  if (fault != Fault::kNone) {
    if (fault == Fault::kBodyTooLarge) context_.counters.refusals.add();
    connection.http.finished = connection.lingers = true;
    if (!connection.jobs.empty()) connection.jobs.last()->exchange.closes = true;
  }
  if (job) {
    job->startedAt = context_.now;
    const Record record = Record::of(Kind::kData, job->id, static_cast<uint32_t>(fault)).with(kLast);
    if (!dispatcher_.notify(*job->worker, record, data)) connections_.drop(connection, -ENOBUFS);
  }
  if (connection.output.empty()) connection.wroteAt = context_.now;
  advance(connection);
}

}  // namespace pentaloop
