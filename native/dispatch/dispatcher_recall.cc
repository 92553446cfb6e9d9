// Takes jobs back from a worker that has not claimed them. The worker and the loop both change a record's claim
// from Queued by compare-and-swap, so exactly one of them gets the job, and none runs twice.
#include "dispatch/dispatcher.h"

namespace pentaloop {
namespace {

using State = Job::State;

// After this long, even a worker with a queue of its own is the better place.
constexpr Micros kStuck = 8 * kMillisecond;

// Sequentially consistent, like the worker's side, which JavaScript cannot make weaker.
bool seize(Record& record, Claim claim) {
  Claim expected = Claim::kQueued;
  return record.claim().compare_exchange_strong(expected, claim);
}

// Sets memory aside for a job and for all of its connection's behind it, or for none. One that stayed for lack of
// memory would run before those that went.
bool afford(const Job& job, size_t& spareBytes) {
  const bool ordered = job.stage == 0;
  for (const Job* earlier = Siblings::before(job); ordered && earlier; earlier = Siblings::before(*earlier)) {
    if (earlier->stage == 0 && earlier->state == State::kHeld) return true;
  }
  size_t buffers = 0;
  for (const Job* each = &job; each; each = ordered ? Siblings::after(*each) : nullptr) {
    if (each->posted) buffers += (each->posted->payload().size() + Pool::kBufferBytes - 1) / Pool::kBufferBytes;
  }
  if (buffers * Pool::kBufferBytes > spareBytes) return false;
  spareBytes -= buffers * Pool::kBufferBytes;
  return true;
}

}  // namespace

bool Dispatcher::withdraw(Job& job) {
  if (job.inParts) return false;
  if (job.posted) return seize(*job.posted, Claim::kRevoked);
  auto& backlog = job.worker->mailbox.backlog();
  const auto letter = std::find_if(backlog.begin(), backlog.end(), [&](const Mailbox::Letter& each) {
    return each.record.isJob() && each.record.id.slot == job.id.slot;
  });
  context_.pool.clear(letter->payload);
  backlog.erase(letter);
  return true;
}

void Dispatcher::rebalance(Stage& stage) {
  for (Worker* worker : stage.workers) {
    if (worker->queued == 0 || context_.now - worker->queuedSince < kPatience) continue;
    const bool stuck = context_.now - worker->progressAt >= kStuck;
    const auto isBetter = [&](const Worker* other) {
      if (other == worker || other->retiring || other->late || !hasRoom(*other)) return false;
      return stuck || (other->queued == 0 && (worker->late || other->asleep));
    };
    if (std::any_of(stage.workers.begin(), stage.workers.end(), isBetter)) recall(*worker, false);
  }
}

// A connection's jobs start in order, on one worker. So a job goes only with those before it.
bool Dispatcher::canRecall(const Job& job, bool dying) {
  if (job.inParts || job.aborted) return false;
  if (job.stage != 0) return true;
  for (const Job* earlier = Siblings::before(job); earlier; earlier = Siblings::before(*earlier)) {
    if (earlier->stage != 0 || earlier->state == State::kReleased) continue;
    if (earlier->state == State::kHeld) return true;
    if (!dying) return false;
  }
  return !job.bound;
}

void Dispatcher::recall(Worker& worker, bool dying) {
  Stage& stage = stages_[worker.stage];
  JobQueue recalled;
  const auto takeBack = [&](Job& job, const Record& record) {
    job.record = record.withoutClaim();
    move(job, State::kHeld);
    recalled.pushBack(job);
    if (job.stage == 0 && !job.bound && job.connection->stateful) settle(*job.connection, nullptr);
    context_.counters.revoked.add();
  };

  // The worker claims in order. Holding the first unclaimed job stops it there, so that nothing behind that one
  // can start while the loop decides.
  Record* held = nullptr;
  Claim verdict = Claim::kQueued;
  size_t spareBytes = context_.holdableBytes();
  worker.mailbox.forEachPosted([&](Record& record) {
    Job* job = record.isJob() ? jobs_.find(record.id) : nullptr;
    if (!job || job->posted != &record) return;
    if (!held && !seize(record, Claim::kHeld)) return noteStart(*job);
    if (!held) held = &record;
    const bool goes =
        canRecall(*job, dying) && afford(*job, spareBytes) && context_.pool.append(job->payload, record.payload());
    if (goes) takeBack(*job, record);
    // What a dying worker keeps is about to fail, and must not run as well.
    if (!goes && !dying) return;
    if (held == &record) verdict = Claim::kRevoked;
    if (held != &record) record.claim().store(Claim::kRevoked);
  });
  if (held) held->claim().store(verdict);

  auto& backlog = worker.mailbox.backlog();
  for (auto letter = backlog.begin(); letter != backlog.end();) {
    Job* job = letter->record.isJob() ? jobs_.find(letter->record.id) : nullptr;
    if (!job || !canRecall(*job, dying)) {
      ++letter;
      continue;
    }
    job->payload = letter->payload;
    takeBack(*job, letter->record);
    letter = backlog.erase(letter);
  }

  while (Job* job = recalled.last()) {
    recalled.remove(*job);
    stage.queue.pushFront(*job);
  }
  worker.queuedSince = context_.now;
}

}  // namespace pentaloop
