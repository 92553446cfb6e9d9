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

bool isAtHand(const Answer& answer) {
  return answer.part.length == 0 || (answer.part.length <= HeldRequests::kAtOnceBytes && !answer.content->file);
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
  replies.answerOverrun = [this](Stream& stream) { return answerOverrun(stream); };
  replies.onFile = [this](Job& job, const Record& record) { takeFile(job, record); };
}

void HeldRequests::add(Responder& responder) {
  responders_.push_back(&responder);
  requests_.putTo(*this);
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
  if (outcome == Outcome::kAnswer && isAtHand(answer_) && !needsGuard(question, responder_)) {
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
      asking->file ? findFile(*asking) : ask(*asking);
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

// The worker keeps the job for as long as its handler reads the request's body. The file does not wait for that.
void HeldRequests::takeFile(Job& job, const Record& record) {
  if (record.has(kHangup) && job.group) Stream::of(job).closes = connectionOf(job).lingers = true;
  const bool isKnown = answerFile(record, record.payload(), nullptr, answer_) == Outcome::kAnswer;
  const bool goesAtOnce = isKnown && job.owner != this && isAtHand(answer_);
  if (goesAtOnce) sendWhole(Stream::of(job), answer_);
  answer_.content = nullptr;
  if (goesAtOnce) return;
  HeldRequest& held = held_[job.id.slot];
  if (held.file) return;
  job.owner = this;
  held.job = &job;
  held.file = record;
  held.message = record.payload();
  held.answered = false;
  held.step = Step::kAsking;
  due_.push_back(job.id);
}

void HeldRequests::sendWhole(Stream& stream, const Answer& answer) {
  replies_.begin(stream, headOf(answer), answer.headers);
  Replies::write(stream, bodyOf(answer), true);
}

void HeldRequests::findFile(HeldRequest& held) {
  if (held.job->aborted) return;
  if (answerFile(*held.file, held.message, &held, held.answer) == Outcome::kHold)
    return void(held.step = Step::kWaiting);
  held.awaited = nullptr;
  if ((held.watcher && !passesWatcher(held)) || !held.job->group) return finish(held);
  held.step = Step::kSending;
  send(held);
}

// Shows the answer as if the worker had sent it. A File record stands for a body that is not at hand in one piece.
bool HeldRequests::passesWatcher(HeldRequest& held) {
  Answer& answer = held.answer;
  const bool isWhole = isAtHand(answer);
  const fields::Reply head{static_cast<uint16_t>(answer.part.status), 0, static_cast<uint32_t>(answer.headers.size()),
                           answer.part.length};
  const std::string payload = answer.headers + std::string(isWhole ? bodyOf(answer) : "");
  std::vector<Record> memory(2 + payload.size() / sizeof(Record));
  Record& reply = memory[0] = Record::of(Kind::kReply, held.job->id, head).with(kSized).with(kLast, isWhole);
  reply.size = sizeof reply + payload.copy(reinterpret_cast<char*>(&memory[1]), payload.size());
  if (!held.watcher->onRecord(*held.job, reply, answer.headers)) return false;
  return isWhole || held.watcher->onRecord(*held.job, *held.file, answer.headers);
}

// A job that its worker still has is released when the worker says so.
void HeldRequests::finish(HeldRequest& held) {
  held.step = Step::kAtWorker;
  if (held.job->state == Job::State::kHeld) jobs_.release(*held.job, Fault::kNone);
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
  if (job.aborted) return;
  stream.sentByLoop = true;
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
  finish(held);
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
  } else if (record.kind() == Kind::kFile && !job.group) {
    takeFile(job, record);
  } else if (record.has(kWantDrain)) {
    job.worker->tellDrained(record.as<fields::Output>().token, false);
  }
}

bool HeldRequests::answerOverrun(Stream& stream) {
  HeldRequest* held = find(stream.job->id, Step::kAtWorker);
  if (!held || !held->watcher || !held->watcher->standIn(held->answer)) return false;
  sendWhole(stream, held->answer);
  return true;
}

void HeldRequests::onReleased(Job& job, Fault fault) {
  HeldRequest& held = held_.at(job.id.slot);
  const Stream& stream = Stream::of(job);
  const bool isWanted = !job.aborted && (!job.group || stream.connection->open());
  if (held.file && held.step != Step::kAtWorker && fault == Fault::kNone && isWanted) {
    Jobs::hold(job);
    return Jobs::leaveOrder(job);
  }
  // After what a handler has written to the socket itself, an answer would pass for that to the next request.
  const bool isUnanswered = !stream.begun && !stream.raw;
  if (job.group && held.step == Step::kAtWorker && isWanted && isUnanswered &&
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
