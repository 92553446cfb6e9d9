#include "http/held_requests.h"

namespace pentaloop {
namespace {

using Outcome = Responder::Outcome;

constexpr uint64_t kSentPieceBytes = 128 * 1024;
// Those that wait for a worker mostly wait for the same room, so a turn tries only a few in vain.
constexpr int kTriesInVain = 16;

// Pipelined requests start in order, and one that reads sees what those before it have changed.
bool waitsForEarlier(const OrderGroup& order, bool reads) {
  for (Job* job = order.jobs.first(); job; job = Siblings::after(*job)) {
    const Stream& stream = Stream::of(*job);
    if ((job->state == Job::State::kHeld && job->ordered) || (reads && !stream.safe && !stream.ended)) return true;
  }
  return false;
}

http::ReplyHead headOf(const Answer& answer) {
  return {.status = answer.part.status, .dated = answer.dated, .length = answer.part.length};
}

Bytes bodyOf(const Answer& answer) {
  return answer.part.length == 0 ? Bytes() : Bytes(answer.content->bytes).substr(answer.part.start, answer.part.length);
}

}  // namespace

Question::Question(const http::Head& head, http::Path path, const Connection& connection)
    : head(head),
      path(path),
      connection(connection),
      lines(head.method.data(), head.size),
      hasBody(head.chunked || head.contentLength > 0) {
  takeLine(lines);
  hasCredentials = connection.encrypted && !connection.tls->certificate.empty();
  http::forEachField(lines, [this](const http::Field& field) {
    if (field.is("host")) host = field.value;
    if (field.is("accept-encoding")) acceptEncoding = field.value;
    conditional |= http::isCondition(field);
    hasCredentials |= field.is("cookie") || field.is("authorization");
    forwarded |= field.is("x-forwarded-host") || field.is("x-forwarded-proto");
  });
}

HeldRequests::HeldRequests(Context& context, Jobs& jobs, Requests& requests, Replies& replies)
    : context_(context), jobs_(jobs), requests_(requests), replies_(replies) {
  requests.putTo(*this);
  replies.answerOverrun = [this](Stream& stream) { return answerOverrun(stream); };
}

Question HeldRequests::questionOf(const http::Head& head, http::Path path, const Connection& connection,
                                  int route) const {
  Question question(head, path, connection);
  const Route* found = requests_.routeNumbered(route);
  question.guarded = guarded_ && !(found && found->skipBefore);
  question.fixed = found && found->fixed;
  return question;
}

bool HeldRequests::needsGuard(const Question& question, size_t responder) const {
  return responders_[responder]->ignoresRoutes() ? guarded_ : question.guarded;
}

bool HeldRequests::plan(const http::Head& head, http::Path path, const Connection& connection, const OrderGroup* order,
                        Requests::Plan& plan) {
  const Question question = questionOf(head, path, connection, plan.route);
  const bool waits = order && waitsForEarlier(*order, question.onlyReads());
  Outcome outcome = waits ? Outcome::kHold : Outcome::kPass;
  if (head.asksWebSocket && !waits) return false;
  for (size_t next = 0; outcome == Outcome::kPass && next < responders_.size(); next++) {
    responder_ = next;
    outcome = responders_[next]->respond(question, nullptr, answer_);
  }
  if (outcome == Outcome::kPass) return false;
  plan.fixed = nullptr;
  const uint64_t length = answer_.part.length;
  const bool answered = outcome == Outcome::kAnswer;
  if (answered && length <= kAtOnceBytes && (length == 0 || !answer_.content->file) &&
      !needsGuard(question, responder_)) {
    fixed_.status = answer_.part.status;
    fixed_.dated = answer_.dated;
    fixed_.headers.swap(answer_.headers);
    fixed_.body = bodyOf(answer_);
    plan.fixed = &fixed_;
  } else if (waits || heldBytes_ > context_.limits.memoryBytes / 4) {
    plan.admission.verdict = Verdict::kWait;
  } else if (jobs_.hasRoom()) {
    plan.admission.verdict = Verdict::kAdmit;
    plan.held = true;
  }
  answer_.content = nullptr;
  return true;
}

void HeldRequests::hold(Stream& stream, const http::Head& head, Bytes message, bool whole) {
  Job& job = *stream.job;
  job.owner = this;
  Jobs::hold(job);
  HeldRequest& held = held_[job.id.slot];
  held.job = &job;
  held.message = message;
  held.whole = whole;
  held.http2 = head.http2;
  held.responder = responder_;
  if (head.http2) Bytes("1.1").copy(&held.message[held.message.find('\r') - 3], 3);
  heldBytes_ += held.chargedBytes = sizeof held + message.size();
  due_.push_back(job.id);
}

HeldRequest* HeldRequests::find(Id job, Step step) {
  const auto found = jobs_.find(job) ? held_.find(job.slot) : held_.end();
  return found != held_.end() && found->second.step == step ? &found->second : nullptr;
}

HeldRequest* HeldRequests::wake(Id job) {
  HeldRequest* held = find(job, Step::kWaiting);
  if (!held) return nullptr;
  held->step = Step::kAsking;
  due_.push_back(job);
  return held;
}

void HeldRequests::work() {
  for (Responder* responder : responders_) responder->work();
  for (int inVain = 0; inVain < std::min<int64_t>(kTriesInVain, std::ssize(forWorker_));) {
    HeldRequest* held = find(forWorker_[inVain], Step::kForWorker);
    if (held && !submit(*held)) {
      inVain++;
    } else {
      forWorker_.erase(forWorker_.begin() + inVain);
    }
  }
  for (size_t count = due_.size(); count > 0; count--) {
    const Id job = due_.front();
    due_.pop_front();
    if (HeldRequest* asking = find(job, Step::kAsking)) {
      ask(*asking);
    } else if (HeldRequest* sending = find(job, Step::kSending)) {
      send(*sending);
    }
  }
}

Micros HeldRequests::nextDeadline() const {
  Micros deadline = !due_.empty() ? 0 : forWorker_.empty() ? kNever : context_.now + kMillisecond;
  for (const Responder* responder : responders_) deadline = std::min(deadline, responder->nextDeadline());
  return deadline;
}

void HeldRequests::abandon() {
  while (!held_.empty()) jobs_.release(*held_.begin()->second.job, Fault::kOverloaded);
}

// It has been parsed before, so it cannot fail.
http::Head HeldRequests::parse(const HeldRequest& held) const {
  http::Head head = requests_.newHead();
  http::parseHead(held.message, held.message.size() + 1, head);
  head.http2 = held.http2;
  head.asksWebSocket = false;
  return head;
}

void HeldRequests::ask(HeldRequest& held) {
  const http::Head head = parse(held);
  const http::Path path = http::canonicalPath(head.target, respelled_);
  const int route = requests_.routeOf(head, path);
  Question question = questionOf(head, path, connectionOf(*held.job), route);
  // HTTP/2 need not announce one.
  question.hasBody |= !held.whole || held.message.size() > head.size;
  for (; held.responder < responders_.size(); held.responder++, held.waits = 0) {
    const Outcome outcome = responders_[held.responder]->respond(question, &held, held.answer);
    if (outcome == Outcome::kHold) return void(held.step = Step::kWaiting);
    held.awaited = nullptr;
    held.answered = outcome == Outcome::kAnswer;
    if (held.answered) break;
  }
  if (held.answered && !needsGuard(question, held.responder)) return beginSending(held);
  if (!held.answered && question.fixed) {
    replies_.answer(Stream::of(*held.job), *requests_.routeNumbered(route)->fixed);
    return jobs_.release(*held.job, Fault::kNone);
  }
  held.step = Step::kForWorker;
  if (const Id job = held.job->id; !submit(held)) forWorker_.push_back(job);
}

// False if it has to wait. Otherwise `held` may be gone.
bool HeldRequests::submit(HeldRequest& held) {
  Job& job = *held.job;
  const http::Head head = parse(held);
  Jobs::letGo(job);
  Requests::Plan plan = requests_.planAgain(Stream::of(job), head);
  if (plan.admission.verdict == Verdict::kWait) {
    Jobs::hold(job);
    return false;
  }
  held.step = Step::kAtWorker;
  if (plan.admission.verdict == Verdict::kRefuse) {
    jobs_.refuse(job);
    return true;
  }
  plan.guardOnly = held.answered;
  heldBytes_ -= std::exchange(held.chargedBytes, 0);
  if (held.http2) Bytes("2.0").copy(&held.message[held.message.find('\r') - 3], 3);
  const Id id = job.id;
  requests_.submit(Stream::of(job), plan, head, held.message, held.whole);
  if (find(id, Step::kAtWorker)) std::string().swap(held.message);
  return true;
}

Job* HeldRequests::sendAlone(const HeldRequest& like, std::string message, std::unique_ptr<ReplyWatcher> watcher) {
  if (!jobs_.hasRoom()) return nullptr;
  Job& job = jobs_.create(this);
  const Id id = job.id;
  // The connection only lends its addresses, before this returns.
  new (job.attached) Stream{.connection = &connectionOf(*like.job), .job = &job};
  job.route = like.job->route;
  HeldRequest& held = held_[id.slot];
  held.job = &job;
  held.message = std::move(message);
  held.whole = true;
  held.http2 = like.http2;
  held.watcher = std::move(watcher);
  if (!submit(held)) jobs_.release(job, Fault::kOverloaded);
  return jobs_.find(id);
}

void HeldRequests::beginSending(HeldRequest& held) {
  Jobs::leaveOrder(*held.job);
  held.step = Step::kSending;
  due_.push_back(held.job->id);
}

// One piece, once that before it has mostly left.
void HeldRequests::send(HeldRequest& held) {
  Job& job = *held.job;
  Stream& stream = Stream::of(job);
  auto& [status, at, left] = held.answer.part;
  if (!stream.begun) replies_.begin(stream, headOf(held.answer), held.answer.headers);
  if (stream.bodyless) left = 0;
  if (left > 0) {
    Content& content = *held.answer.content;
    if (!content.prepare(at, [this, id = job.id] { due_.push_back(id); }) || !std::exchange(held.drained, false))
      return;
    const uint64_t size =
        std::min(left, content.file ? Content::kWindowBytes - at % Content::kWindowBytes : kSentPieceBytes);
    if (content.file) {
      stream.framing->sendFile(stream, {content.file, static_cast<int64_t>(at), static_cast<uint32_t>(size)});
    } else {
      Replies::write(stream, Bytes(content.bytes).substr(at, size), false);
    }
    at += size;
    left -= size;
    // The next is read ahead meanwhile.
    if (left > 0 && content.file) due_.push_back(job.id);
    if (left > 0) return stream.framing->awaitDrain(stream);
  }
  Replies::write(stream, {}, true);
  jobs_.release(job, Fault::kNone);
}

void HeldRequests::onDrained(Job& job) {
  HeldRequest* held = find(job.id, Step::kSending);
  if (held && !std::exchange(held->drained, true)) due_.push_back(job.id);
}

void HeldRequests::onJobRecord(Job& job, const Record& record) {
  HeldRequest& held = held_.at(job.id.slot);
  std::string lines;
  if ((!held.watcher || held.watcher->onRecord(job, record, lines)) && job.group) {
    replies_.addToHead(lines);
    requests_.replyOwner().onJobRecord(job, record);
    replies_.addToHead({});
    if (job.waiter && held.watcher && held.watcher->hurries())
      std::exchange(job.waiter, {})->tellDrained(job.token, false);
  } else if (record.has(kWantDrain)) {
    job.worker->tellDrained(record.as<fields::Output>().token, false);
  }
}

bool HeldRequests::answerOverrun(Stream& stream) {
  HeldRequest* held = find(stream.job->id, Step::kAtWorker);
  if (!held || !held->watcher || !held->watcher->standIn(held->answer)) return false;
  replies_.begin(stream, headOf(held->answer), held->answer.headers);
  Replies::write(stream, bodyOf(held->answer), true);
  return true;
}

void HeldRequests::onReleased(Job& job, Fault fault) {
  HeldRequest& held = held_.at(job.id.slot);
  const Stream& stream = Stream::of(job);
  // After what a handler has written to the socket itself, an answer would pass for that to the next request.
  const bool isUnanswered = !stream.begun && !stream.raw;
  if (job.group && held.step == Step::kAtWorker && !job.aborted && isUnanswered && stream.connection->open() &&
      (held.answered ? fault == Fault::kNone : held.watcher && held.watcher->standIn(held.answer))) {
    held.watcher = nullptr;
    Jobs::hold(job);
    return beginSending(held);
  }
  heldBytes_ -= held.chargedBytes;
  held_.erase(job.id.slot);
  job.group ? requests_.replyOwner().onReleased(job, fault) : jobs_.destroy(job);
}

}  // namespace pentaloop
