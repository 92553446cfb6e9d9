#include "dispatch/jobs.h"

#include "dispatch/destination.h"

namespace pentaloop {
namespace {

using State = Job::State;

// Open, End and Close, for every connection that the loop has room for.
constexpr uint32_t essentialJobs(const Limits& limits) { return 3 * (limits.connections + 1024); }

inline void account(const Job& job, int change) {
  if (job.state == State::kWaiting) job.destination->waiting += change;
  if (!job.worker) return;
  (job.state == State::kPosted ? job.destination->posted : job.destination->running) += change;
  (job.state == State::kPosted ? job.worker->queued : job.worker->running) += change;
  if (job.ordered) job.group->jobsAtWorker += change;
}

}  // namespace

void OrderGroup::stayWith(Worker* next) {
  if (stateful && worker) worker->residents--;
  worker = next;
  if (stateful && worker) worker->residents++;
}

void OrderGroup::setStateful(bool keeps) {
  if (worker) worker->residents += keeps - stateful;
  stateful = keeps;
}

Jobs::Jobs(Context& context) : context_(context), table_(kMaxJobs + essentialJobs(context.limits)) {}

inline void Jobs::move(Job& job, State state, Worker* worker) {
  account(job, -1);
  if (job.state == State::kWaiting) job.destination->queue.remove(job);
  job.state = state;
  job.worker = worker;
  job.posted = nullptr;
  account(job, 1);
}

Job& Jobs::create(JobOwner* owner, OrderGroup* group) {
  Job& job = *table_.create();
  job.owner = owner;
  if (!group) return job;
  job.group = group;
  job.ordered = true;
  group->jobs.pushBack(job);
  group->jobCount++;
  return job;
}

void Jobs::destroy(Job& job) {
  PENTALOOP_ASSERT(job.state == State::kReleased);
  // Calls that nobody awaited go on.
  while (Job* call = job.calls.popFront()) call->root = nullptr;
  if (job.root) job.root->calls.remove(job);
  if (job.group) {
    job.group->jobs.remove(job);
    job.group->jobCount--;
  }
  table_.destroy(job);
}

void Jobs::wait(Job& job) {
  move(job, State::kWaiting);
  job.destination->queue.pushBack(job);
}

void Jobs::post(Job& job, Worker& worker, Record* posted) {
  if (worker.queued == 0) worker.queuedSince = context_.now;
  move(job, State::kPosted, &worker);
  job.posted = posted;
  job.postedAt = context_.now;
  if (job.ordered) job.group->stayWith(&worker);
}

void Jobs::start(Job& job) {
  // It started at some time since the last look. An idle worker starts at once, and a busy one is looked at often.
  job.startedAt = std::max(job.postedAt, job.worker->lookedAt);
  job.destination->onStart(job);
  move(job, State::kStarted, job.worker);
}

void Jobs::takeBack(Job& job, const Record& record) {
  job.record = record.withoutClaim();
  move(job, State::kWaiting);
  if (job.ordered && !job.bound && job.group->stateful) job.group->stayWith(nullptr);
  context_.counters.revoked.add();
}

void Jobs::redirect(Job& job, Destination& destination) {
  move(job, State::kReleased);
  job.destination = &destination;
  wait(job);
}

void Jobs::leaveOrder(Job& job) {
  if (job.ordered && job.worker) job.group->jobsAtWorker--;
  job.ordered = false;
}

void Jobs::lose(Job& job) {
  if (job.state == State::kPosted) job.startedAt = 0;
  move(job, State::kLost);
}

void Jobs::complete(Job& job) {
  job.worker->counters.completed.add();
  job.worker->counters.jobTimes.record(context_.now - job.enteredAt);
  job.destination->onServed(job);
  move(job, State::kReleased);
}

void Jobs::release(Job& job, Fault fault) {
  if (job.state != State::kReleased) move(job, State::kReleased);
  context_.pool.clear(job.payload);
  job.owner->onReleased(job, fault);
}

void Jobs::refuse(Job& job) {
  if (job.destination->counters) job.destination->counters->refusals.add();
  context_.counters.refusals.add();
  release(job, Fault::kOverloaded);
}

// Sequentially consistent, like the worker's side, which JavaScript cannot make weaker.
bool Jobs::seize(Record& record, Claim claim) {
  Claim expected = Claim::kQueued;
  return record.claim().compare_exchange_strong(expected, claim);
}

bool Jobs::stop(Job& job) {
  if (job.state != State::kPosted || job.inParts) return job.state == State::kWaiting || job.state == State::kHeld;
  if (!job.posted) job.worker->mailbox.cancel(job.id);
  return !job.posted || seize(*job.posted, Claim::kTakenBack);
}

void Jobs::abort(Job& job) {
  if (job.aborted) return;
  const bool stops = stop(job);
  // The worker hears of this before it sees the job's calls fail.
  if (!stops && job.worker) job.worker->notify(Record::of(Kind::kAbort, job.id, fields::Toggle{true}));
  abortCalls(job);
  if (stops) release(job, Fault::kClientGone);
}

void Jobs::abortCalls(Job& job) {
  job.aborted = true;
  while (Job* call = job.calls.popFront()) {
    call->root = nullptr;
    abort(*call);
  }
}

}  // namespace pentaloop
