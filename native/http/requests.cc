#include "http/requests.h"

#include <cstring>

#include "http/held_requests.h"

namespace pentaloop {
namespace {

bool isAscii(Bytes bytes) {
  uint64_t bits = 0;
  for (uint64_t word = 0; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    bits |= word;
  }
  for (const char c : bytes) bits |= static_cast<uint8_t>(c);
  return (bits & 0x8080808080808080) == 0;
}

bool isSafe(const http::Head& head) { return head.method == "GET" || head.method == "HEAD"; }

}  // namespace

void Requests::setRoutes(std::vector<Route> routes) {
  routes_ = std::move(routes);
  table_ = {};
  for (const Route& route : routes_) table_.add(route.method, route.path);
  tally_.setRoutes(routes_);
}

void Requests::stickBy(const http::StickyKey& key) {
  stickiness_ = std::make_unique<Stickiness>(context_, dispatcher_.front(), replies_, key);
  owner_ = stickiness_.get();
}

bool Requests::placeTakenOver(Connection& connection, Bytes target, Bytes input) {
  if (!stickiness_ || stickiness_->place(connection, target, input)) return true;
  connections_.defer(connection);
  return false;
}

inline void Requests::admit(Plan& plan, const http::Head& head, uint32_t inRegistry, const Connection& connection,
                            const OrderGroup* order) {
  // A WebSocket stays with the worker that has accepted it.
  plan.destination = head.asksWebSocket ? &dispatcher_.front() : placement_.choose(inRegistry, isSafe(head), order);
  plan.admission = stickiness_        ? stickiness_->admit(head, connection, order)
                   : plan.destination ? plan.destination->admit(order)
                                      : Admission{Verdict::kWait};
}

Requests::Plan Requests::planAgain(const Stream& stream, const http::Head& head) {
  const http::Path path = http::canonicalPath(head.target, respelled_);
  Plan plan;
  plan.route = routeOf(head, path);
  plan.path = path.text;
  admit(plan, head, stream.job->route, *stream.connection, stream.job->ordered ? stream.connection : nullptr);
  return plan;
}

Requests::Plan Requests::planFor(const http::Head& head, const Connection& connection, const OrderGroup* order) {
  Plan plan;
  if (head.contentLength > context_.limits.bodyBytes) {
    plan.status = 413;
  } else if (head.target == "*") {
    // RFC 9110, 9.3.7: it asks about the server, and no resource of the app.
    static const FixedReply kEmpty;
    plan.fixed = &kEmpty;
  } else if (const http::Path path = http::canonicalPath(head.target, respelled_);
             head.size - head.target.size() + path.text.size() > context_.limits.headerBytes) {
    // As for the same path sent in escapes. A record has no room for more.
    plan.status = 414;
  } else {
    plan.path = path.text;
    if (!head.asksWebSocket) plan.route = table_.find(head.method, path);
    if (plan.route != http::RouteTable::kNone && routes_[plan.route].fixed) plan.fixed = &*routes_[plan.route].fixed;
    const uint32_t inRegistry = tally_.identify(head.method, path, plan.route);
    const bool isPlanned = held_ && held_->plan(head, path, connection, order, plan);
    if (!isPlanned && !plan.fixed && dispatcher_.jobs().hasRoom()) admit(plan, head, inRegistry, connection, order);
  }
  if (plan.admission.verdict == Verdict::kRefuse && !plan.fixed) context_.counters.refusals.add();
  if (plan.admission.verdict != Verdict::kWait) replies_.onRequest(head);
  if (plan.admission.verdict == Verdict::kWait) tally_.onJob(nullptr);
  return plan;
}

Stream* Requests::keep(const Stream& stream) {
  Jobs& jobs = dispatcher_.jobs();
  Job* job = jobs.hasRoom() ? &jobs.create(owner_, stream.connection) : nullptr;
  replies_.onJob(job);
  tally_.onJob(job);
  if (!job) return nullptr;
  Stream* kept = new (job->attached) Stream(stream);
  kept->job = job;
  return kept;
}

void Requests::submit(Stream& stream, const Plan& plan, const http::Head& head, Bytes message, bool whole) {
  stream.safe = isSafe(head);
  if (plan.held) return held_->hold(stream, head, message, whole);
  Connection& connection = *stream.connection;
  if (context_.timeouts.handler != 0) connections_.arm(connection, context_.now + context_.timeouts.handler);
  Bytes description = needs_.description ? sockets_.descriptionOf(connection) : Bytes();
  // A request for no client must outlast the connection that has prompted it.
  if (needs_.description && !stream.job->group) {
    description = standInDescription_.assign(bytesOf(Id())).append(description.substr(sizeof(Id)));
  }
  const Bytes prefix =
      prefix_.complete(connection, description, head, message.data(), plan.path, plan.path.data() == respelled_.data());
  const int32_t routes = plan.route << RouteRegistry::kRouteBits | stream.job->route;
  const fields::Request request{routes, table_.tableVersion(), static_cast<uint32_t>(prefix.size() + head.size)};
  Record record = Record::of(Kind::kRequest, {}, request);
  record.with(kLast, whole).with(kUpgrade, head.asksWebSocket).with(kAscii, isAscii(message.substr(head.size)));
  record.with(kGet, head.method == "GET");
  record.with(kBare, plan.path.data() == head.target.data() && plan.path.size() == head.target.size());
  record.with(kGuardOnly, plan.guardOnly);
  stream.job->bound = plan.admission.bound;
  plan.destination->submit(*stream.job, plan.admission.worker, record, prefix, message);
}

void Requests::passTrailers(Stream& stream, Bytes lines) {
  if (lines.empty() || stream.job->worker->notify(Record::of(Kind::kTrailers, stream.job->id), lines)) return;
  connections_.drop(*stream.connection, -ENOBUFS);
}

void Requests::passBody(Stream& stream, Bytes data, bool last, Fault fault) {
  Job& job = *stream.job;
  // The time that a client takes over its body is not the handler's.
  job.startedAt = context_.now;
  if (context_.timeouts.handler != 0) connections_.arm(*stream.connection, context_.now + context_.timeouts.handler);
  if (job.worker->notify(Record::of(Kind::kData, job.id, fields::Data{.fault = fault}).with(kLast, last), data)) return;
  connections_.drop(*stream.connection, -ENOBUFS);
}

}  // namespace pentaloop
