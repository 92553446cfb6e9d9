#include "dispatch/take_back.h"

namespace pentaloop {
namespace {

using State = Job::State;

// After this long, even a worker with a queue of its own is the better place.
constexpr Micros kStuck = 8 * kMillisecond;

// Sets memory aside for a job and for all that are ordered behind it, or for none. One that stayed for lack of
// memory would run before those that went.
bool afford(const Job& job, size_t& spareBytes) {
  for (const Job* earlier = Siblings::before(job); job.ordered && earlier; earlier = Siblings::before(*earlier)) {
    if (earlier->ordered && earlier->state == State::kWaiting) return true;
  }
  size_t buffers = 0;
  for (const Job* each = &job; each; each = job.ordered ? Siblings::after(*each) : nullptr) {
    if (each->posted) buffers += (each->posted->payload().size() + Pool::kBufferBytes - 1) / Pool::kBufferBytes;
  }
  if (buffers * Pool::kBufferBytes > spareBytes) return false;
  spareBytes -= buffers * Pool::kBufferBytes;
  return true;
}

// Ordered jobs start in order, on one worker. So such a job goes only with those before it.
bool canGo(const Job& job, bool dying) {
  if (job.inParts || job.aborted) return false;
  if (!job.ordered) return !job.bound;
  for (const Job* earlier = Siblings::before(job); earlier; earlier = Siblings::before(*earlier)) {
    if (!earlier->ordered || earlier->state == State::kReleased) continue;
    if (earlier->state == State::kWaiting) return true;
    if (!dying) return false;
  }
  return !job.bound;
}

void takeFromRing(Jobs& jobs, Worker& worker, bool dying, JobQueue& taken) {
  // The worker claims in order. Holding the first unclaimed job stops it there, so that nothing behind that one
  // can start while the loop decides.
  Record* held = nullptr;
  Claim verdict = Claim::kQueued;
  size_t spareBytes = worker.context.holdableBytes();
  worker.mailbox.forEachPosted([&](Record& record) {
    Job* job = jobs.postedAs(record);
    if (!job) return;
    if (!held && !Jobs::seize(record, Claim::kHeld)) return jobs.start(*job);
    if (!held) held = &record;
    const bool goes =
        canGo(*job, dying) && afford(*job, spareBytes) && worker.context.pool.append(job->payload, record.payload());
    if (goes) {
      jobs.takeBack(*job, record);
      taken.pushBack(*job);
    }
    // What a dying worker keeps is about to fail, and must not run as well.
    if (!goes && !dying) return;
    if (held == &record) verdict = Claim::kTakenBack;
    if (held != &record) record.claim().store(Claim::kTakenBack);
  });
  if (held) held->claim().store(verdict);
}

}  // namespace

void takeBack(Jobs& jobs, Worker& worker, bool dying) {
  JobQueue taken;
  takeFromRing(jobs, worker, dying, taken);
  worker.mailbox.removeFromBacklog([&](const Mailbox::Pending& pending) {
    Job* job = pending.record.isJob() ? jobs.find(pending.record.id) : nullptr;
    if (!job || !canGo(*job, dying)) return false;
    job->payload = pending.payload;
    jobs.takeBack(*job, pending.record);
    taken.pushBack(*job);
    return true;
  });
  while (Job* job = taken.last()) {
    taken.remove(*job);
    job->destination->queue.pushFront(*job);
  }
  worker.queuedSince = worker.context.now;
}

void rebalance(Jobs& jobs, Destination& destination, Micros now) {
  for (Worker* worker : destination.workers) {
    if (worker->queued == 0 || now - worker->queuedSince < Worker::kPatience) continue;
    const bool stuck = now - worker->progressAt >= kStuck;
    const auto isBetter = [&](const Worker* other) {
      if (other == worker || other->retiring || other->late || !destination.hasRoom(*other)) return false;
      return stuck || (other->queued == 0 && (worker->late || other->asleep));
    };
    if (std::any_of(destination.workers.begin(), destination.workers.end(), isBetter)) takeBack(jobs, *worker, false);
  }
}

}  // namespace pentaloop
