#include "dispatch/destination.h"

namespace pentaloop {
namespace {

void blend(Counter& meanMs, Micros sample) {
  constexpr double kWeight = 1.0 / 16;
  const double sampleMs = static_cast<double>(sample) / kMillisecond;
  meanMs.set(meanMs.get() == 0 ? sampleMs : meanMs.get() + kWeight * (sampleMs - meanMs.get()));
}

}  // namespace

void Destination::configure(const StageConfig& config) {
  counters = &context_.table[config.block];
  dropped = false;
  capacity_ = config.queue;
  relay_ = config.relay;
  admission_.setTarget(config.targetP90);
}

bool Destination::hasRoom(const Worker& worker) const {
  const uint32_t batch = counters ? batchSize() : context_.limits.queue;
  if (worker.queued >= batch || worker.queued + worker.running >= context_.limits.inFlight) return false;
  // A few large requests fill a ring, and a few uploads keep it full. So what clients bring may wait behind it, while
  // memory is plentiful. A stage's work has its queue to wait in.
  return !worker.mailbox.backedUp() || (!counters && context_.pool.usedBytes() < context_.limits.memoryBytes / 2);
}

Worker* Destination::pick() const {
  Worker* best = nullptr;
  uint64_t lowest = UINT64_MAX;
  for (Worker* worker : workers) {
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

Admission Destination::admit(const OrderGroup* group, bool bound) {
  if (waiting > 0) return {whenFull()};
  if (group && (bound || group->jobsAtWorker > 0)) {
    Worker* worker = group->worker;
    if (!worker) return {Verdict::kAdmit};
    // A retiring worker gets no more of a group that could move, once its jobs there have ended.
    return {hasRoom(*worker) && (bound || !worker->retiring) ? Verdict::kAdmit : Verdict::kWait, worker};
  }
  Worker* worker = pick();
  return {worker ? Verdict::kAdmit : whenFull(), worker};
}

Admission Destination::admitAt(Worker& worker) {
  if (hasRoom(worker)) return {Verdict::kAdmit, &worker, true};
  const bool hasQueue = worker.queued > 0 || worker.mailbox.backedUp();
  return {hasQueue && burst_.mayWait(worker.progressAt, context_.now) ? Verdict::kWait : Verdict::kRefuse};
}

Verdict Destination::whenFull() {
  bool anyLive = false;
  Micros progressAt = 0;
  for (const Worker* worker : workers) {
    const bool hasQueue = worker->queued > 0 || worker->mailbox.backedUp();
    // A queue on this very thread empties as soon as the loop lets it.
    if (!worker->retiring && hasQueue && !worker->channel->crossesThreads()) return Verdict::kWait;
    if (!worker->retiring && hasQueue) progressAt = std::max(progressAt, worker->progressAt);
    anyLive |= !worker->retiring;
  }
  // Workers are being replaced.
  if (!anyLive) return waiting < capacity_ ? Verdict::kAdmit : Verdict::kRefuse;
  // What waits is handed out in this turn.
  if (pick()) return Verdict::kWait;
  return burst_.mayWait(progressAt, context_.now) ? Verdict::kWait : Verdict::kRefuse;
}

void Destination::submit(Job& job, Worker* worker, Record record, Bytes first, Bytes second) {
  record.id = job.id;
  job.destination = this;
  job.enteredAt = context_.now;
  if (Record* placed = worker ? worker->mailbox.tryPost(record, first, second) : nullptr) {
    return jobs_.post(job, *worker, placed);
  }
  // Those of a few bytes, which must not be lost, may use the reserve.
  const bool held =
      second.empty() ? context_.pool.append(job.payload, first) : context_.hold(job.payload, first, second);
  if (!held) return jobs_.refuse(job);
  job.record = record;
  worker ? jobs_.post(job, *worker, worker->mailbox.post(record, job.payload)) : jobs_.wait(job);
}

void Destination::drain() {
  while (Job* job = queue.first()) {
    if (admission_.isStale(context_.now - job->enteredAt) || (dropped && workers.empty())) {
      jobs_.refuse(*job);
      continue;
    }
    const bool follows = job->ordered && (job->bound || job->group->jobsAtWorker > 0);
    if (Worker* worker = follows ? job->group->worker : pick()) {
      job->inParts = job->payload.size > kMaxPayloadBytes;
      jobs_.post(*job, *worker, worker->mailbox.post(job->record, job->payload));
    } else if (follows) {
      jobs_.release(*job, Fault::kWorkerDied);
    } else {
      batch_.onFull();
      break;
    }
  }
  if (!counters) return;
  counters->queued.set(waiting + posted);
  counters->inFlight.set(running);
  counters->batch.set(batchSize());
}

void Destination::onStart(const Job& job) {
  counters ? batch_.onStart(job.startedAt - job.postedAt, context_.now) : burst_.onStart(context_.now);
}

void Destination::onServed(const Job& job) {
  if (!counters) return;
  counters->completed.add();
  counters->jobTimes.record(context_.now - job.enteredAt);
  blend(counters->waitMs, job.startedAt - job.enteredAt);
  blend(counters->serviceMs, context_.now - job.startedAt);
  admission_.onServed(context_.now - job.enteredAt, population(), context_.now);
}

}  // namespace pentaloop
