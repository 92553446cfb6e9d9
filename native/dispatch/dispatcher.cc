#include "dispatch/dispatcher.h"

namespace pentaloop {
namespace {

using State = Job::State;

constexpr uint32_t kMaxJobs = 1 << 20;
// Open, End and Close, for every connection that the loop has room for.
constexpr uint32_t essentialJobs(const Limits& limits) { return 3 * (limits.connections + 1024); }

}  // namespace

Dispatcher::Dispatcher(Context& context, Connections& connections)
    : context_(context), connections_(connections), jobs_(kMaxJobs + essentialJobs(context.limits)), stages_(1) {
  stages_[0].capacity = context.limits.queue;
}

Job* Dispatcher::createJob(Connection& connection, bool essential) {
  Job* job = essential || jobs_.size() < kMaxJobs ? jobs_.create() : nullptr;
  if (!job) return nullptr;
  job->connection = &connection;
  job->createdAt = context_.now;
  connection.jobs.pushBack(*job);
  connection.jobCount++;
  return job;
}

Job* Dispatcher::createWaiter(Worker& worker, uint32_t token) {
  Job* job = jobs_.size() < kMaxJobs ? jobs_.create() : nullptr;
  if (!job) return nullptr;
  job->waiter = &worker;
  job->token = token;
  return job;
}

void Dispatcher::destroyJob(Job& job) {
  PENTALOOP_ASSERT(job.state == State::kReleased);
  // Calls that nobody awaited go on.
  while (Job* call = job.calls.popFront()) call->root = nullptr;
  if (job.root) job.root->calls.remove(job);
  if (Connection* connection = job.connection) {
    connection->jobs.remove(job);
    connection->jobCount--;
    connection->parkedBytes -= job.output.size;
    if (connection->jobs.empty() && connection->phase == Connection::Phase::kClosed) settle(*connection, nullptr);
    connections_.onJobGone(*connection);
  }
  context_.pool.clear(job.output);
  jobs_.destroy(job);
}

inline void Dispatcher::account(const Job& job, int change) {
  if (job.state == State::kReleased) return;
  Stage& stage = stages_[job.stage];
  if (job.state == State::kHeld) {
    stage.held += change;
    return;
  }
  (job.state == State::kPosted ? stage.posted : stage.running) += change;
  (job.state == State::kPosted ? job.worker->queued : job.worker->running) += change;
  if (job.stage == 0) job.connection->jobsAtWorker += change;
}

// Every change of state goes through here, which keeps the counts true. The caller puts a held job in its queue.
void Dispatcher::move(Job& job, State state, Worker* worker) {
  account(job, -1);
  if (job.state == State::kHeld) stages_[job.stage].queue.remove(job);
  job.state = state;
  job.worker = worker;
  job.posted = nullptr;
  account(job, 1);
}

void Dispatcher::release(Job& job, Fault fault) {
  move(job, State::kReleased);
  context_.pool.clear(job.payload);
  if (job.connection) return job.connection->protocol->onReleased(job, fault);
  if (job.waiter) notify(*job.waiter, Record::of(Kind::kResult, {}, job.token, static_cast<uint32_t>(fault)));
  destroyJob(job);
}

void Dispatcher::settle(Connection& connection, Worker* worker) {
  if (connection.stateful && connection.worker) connection.worker->residents--;
  connection.worker = worker;
  if (connection.stateful && worker) worker->residents++;
}

bool Dispatcher::hasRoom(const Worker& worker) const {
  const uint32_t batch = worker.stage == 0 ? context_.limits.queue : stages_[worker.stage].batch.size();
  if (worker.queued >= batch || worker.queued + worker.running >= context_.limits.inFlight) return false;
  // A few large requests fill a ring, and a few uploads keep it full. So what connections bring may wait behind
  // it, while memory is plentiful. A stage's work has its queue to wait in.
  return !worker.mailbox.backedUp() ||
         (worker.stage == 0 && context_.pool.usedBytes() < context_.limits.memoryBytes / 2);
}

Worker* Dispatcher::pick(const Stage& stage) const {
  Worker* best = nullptr;
  uint64_t lowest = UINT64_MAX;
  for (Worker* worker : stage.workers) {
    if (worker->retiring || !hasRoom(*worker)) continue;
    // A worker that is awake is in the middle of something, which counts as half a job. Jobs that have started
    // only break ties: they may be waiting, and cost nothing.
    const uint64_t load = uint64_t{worker->late} << 63 | uint64_t{worker->mailbox.backedUp()} << 62 |
                          uint64_t{worker->queued * 2 + !worker->asleep} << 24 | worker->running;
    if (load < lowest) {
      lowest = load;
      best = worker;
    }
  }
  return best;
}

Dispatcher::Admission Dispatcher::admit(const Connection& connection, bool bound) {
  const Stage& stage = stages_[0];
  const auto isLive = [](const Worker* worker) { return !worker->retiring; };
  if (stage.held == 0) {
    if (bound || connection.jobsAtWorker > 0) {
      Worker* worker = connection.worker;
      if (!worker) return {Verdict::kAdmit};
      // A retiring worker gets no more of a connection that could move, once its jobs there have ended.
      return {hasRoom(*worker) && (bound || isLive(worker)) ? Verdict::kAdmit : Verdict::kWait, worker};
    }
    if (Worker* worker = pick(stage)) return {Verdict::kAdmit, worker};
  }
  // While workers are being replaced.
  if (std::none_of(stage.workers.begin(), stage.workers.end(), isLive)) {
    return {stage.held < stage.capacity ? Verdict::kAdmit : Verdict::kRefuse};
  }
  // A queue on this very thread empties as soon as the loop lets it.
  const Worker& first = *stage.workers.front();
  const bool aboutToEmpty = !first.channel->crossesThreads() && (first.queued > 0 || first.mailbox.backedUp());
  return {aboutToEmpty ? Verdict::kWait : Verdict::kRefuse};
}

void Dispatcher::submit(Job& job, Worker* worker, Record record, Bytes first, Bytes second) {
  record.id = job.id;
  job.enteredAt = context_.now;
  if (Record* posted = worker ? worker->mailbox.tryPost(record, first, second) : nullptr) {
    return assign(job, *worker, posted);
  }
  // Those of a few bytes, which must not be lost, may use the reserve.
  const bool held =
      second.empty() ? context_.pool.append(job.payload, first) : context_.hold(job.payload, first, second);
  if (!held) return refuse(job);
  job.record = record;
  if (worker) return assign(job, *worker, worker->mailbox.post(record, job.payload));
  enqueue(job);
  drainQueue(stages_[0]);
}

void Dispatcher::refuse(Job& job) {
  if (Counters* counters = stages_[job.stage].counters) counters->refusals.add();
  context_.counters.refusals.add();
  release(job, Fault::kOverloaded);
}

void Dispatcher::enqueue(Job& job) {
  move(job, State::kHeld);
  stages_[job.stage].queue.pushBack(job);
}

void Dispatcher::assign(Job& job, Worker& worker, Record* posted) {
  if (worker.queued == 0) worker.queuedSince = context_.now;
  move(job, State::kPosted, &worker);
  job.posted = posted;
  job.postedAt = context_.now;
  if (job.stage == 0) settle(*job.connection, &worker);
}

bool Dispatcher::follows(const Job& job) { return job.stage == 0 && (job.bound || job.connection->jobsAtWorker > 0); }

void Dispatcher::drainQueue(Stage& stage) {
  while (Job* job = stage.queue.first()) {
    if (stage.admission.isStale(context_.now - job->enteredAt) || (stage.dropped && stage.workers.empty())) {
      refuse(*job);
      continue;
    }
    Worker* worker = follows(*job) ? job->connection->worker : pick(stage);
    if (worker) {
      job->inParts = job->payload.size > kMaxPayloadBytes;
      assign(*job, *worker, worker->mailbox.post(job->record, job->payload));
    } else if (follows(*job)) {
      release(*job, Fault::kWorkerDied);
    } else {
      return stage.batch.onFull();
    }
  }
}

bool Dispatcher::notify(Worker& worker, const Record& record, Bytes payload) {
  if (worker.mailbox.tryPost(record, payload)) return true;
  Chain chain;
  if (!context_.hold(chain, payload)) return false;
  worker.mailbox.post(record, chain);
  return true;
}

void Dispatcher::abort(Job& job) {
  if (job.aborted) return;
  job.aborted = true;
  // The worker hears of this before it sees the job's calls fail.
  const bool stops = job.state == State::kHeld || (job.state == State::kPosted && withdraw(job));
  if (!stops && job.worker) notify(*job.worker, Record::of(Kind::kAbort, job.id, 1));
  abortCalls(job);
  if (stops) release(job, Fault::kClientGone);
}

void Dispatcher::abortCalls(Job& job) {
  job.aborted = true;
  while (Job* call = job.calls.popFront()) {
    call->root = nullptr;
    abort(*call);
  }
}

void Dispatcher::detachAll() {
  retireAll();
  while (!workers_.empty()) detach(workers_.back()->block);
  for (Stage& stage : stages_) {
    while (Job* job = stage.queue.first()) release(*job, Fault::kOverloaded);
  }
}

}  // namespace pentaloop
