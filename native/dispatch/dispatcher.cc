#include "dispatch/dispatcher.h"

#include "dispatch/take_back.h"

namespace pentaloop {
namespace {

bool isOverdue(const Job& job, const Context& context) {
  if (job.state != Job::State::kWaiting && job.state != Job::State::kPosted) return false;
  if (context.now - job.enteredAt < longestWait(context.timeouts)) return false;
  // A connection's events have no refusal, and their client is not read meanwhile.
  const Kind kind = job.posted ? job.posted->kind() : job.record.kind();
  if (kind != Kind::kRequest && kind != Kind::kTask) return false;
  const auto isOfNoUse = [](const Worker* worker) { return worker->retiring || worker->isStuck(); };
  return job.worker ? job.worker->isStuck() : std::ranges::all_of(job.destination->workers, isOfNoUse);
}

}  // namespace

void Dispatcher::attach(uint32_t block, Destination& destination, std::shared_ptr<Channel> channel) {
  if (channel->crossesThreads()) {
    const int bell = channel->loopBell().fd();
    sys::require(context_.poller.add(bell, sys::kReadable, tokenOf(Source::kBell, bell)), "poll");
  }
  workers_.push_back(std::make_unique<Worker>(context_, block, destination, std::move(channel)));
  destination.workers.push_back(workers_.back().get());
}

Worker* Dispatcher::find(uint32_t block) const {
  for (const auto& worker : workers_) {
    if (worker->block == block) return worker.get();
  }
  return nullptr;
}

void Dispatcher::retire(uint32_t block) {
  Worker* worker = find(block);
  if (!worker) return;
  worker->retiring = true;
  takeBack(jobs_, *worker, false);
  // The caller reads from the counters when the worker has claimed what could not be taken back.
  publish(*worker);
}

void Dispatcher::retireAll() {
  for (const auto& worker : workers_) worker->retiring = true;
}

void Dispatcher::detach(uint32_t block) {
  Worker* worker = find(block);
  if (!worker) return;
  worker->retiring = true;
  collect(*worker);
  takeBack(jobs_, *worker, true);
  jobs_.forEach([&](Job& job) {
    if (job.waiter == worker) job.waiter = nullptr;
    if (job.worker == worker) jobs_.lose(job);
  });
  std::erase(worker->destination.workers, worker);

  // Owners answer with new jobs, so they hear of it only now that nothing can be handed to the worker.
  groups_.onWorkerLost(*worker);
  jobs_.forEach([&](Job& job) {
    if (job.state == Job::State::kLost)
      jobs_.release(job, job.startedAt != 0 ? Fault::kWorkerDied : Fault::kOverloaded);
  });
  if (worker->channel->crossesThreads()) context_.poller.remove(worker->channel->loopBell().fd());
  std::erase_if(workers_, [&](const auto& owned) { return owned.get() == worker; });
}

void Dispatcher::detachAll() {
  retireAll();
  while (!workers_.empty()) detach(workers_.back()->block);
  for (Destination& destination : stages_.all) {
    while (Job* job = destination.queue.first()) jobs_.release(*job, Fault::kOverloaded);
  }
  pool_.releaseWaiting();
}

void Dispatcher::collect() {
  for (const auto& worker : workers_) collect(*worker);
  // What a worker has left behind goes before this turn's new work.
  front().drain();
}

// Claims come first: a worker does not ring for a reply while it has records left, and a reply is published
// before the next claim. So once all claims are seen, so is every reply that nobody rang for.
void Dispatcher::collect(Worker& worker) {
  bool moved = false;
  worker.mailbox.reclaim([&](const Record& record) {
    if (Job* job = jobs_.postedAs(record)) jobs_.start(*job);
    moved = true;
  });
  const bool waitsForSpace = worker.replies.drain([&](uint32_t position) {
    onRecord(worker, *reinterpret_cast<const Record*>(worker.replies.at(position)));
    if (context_.memoryIsLow()) groups_.onMemoryLow();
    moved = true;
  });
  worker.lookedAt = context_.now;
  if (!worker.channel->crossesThreads()) {
    worker.channel->outbound<RingProducer>().rewind();
    if (worker.mailbox.ring().used() == 0) worker.mailbox.ring().rewind();
    return;
  }
  if (waitsForSpace) worker.channel->workerBell().ring();
  // Relaxed: only a hint.
  worker.asleep = worker.mailbox.ring().control().consumerAsleep.load(std::memory_order_relaxed) != 0;
  if (moved || worker.asleep) worker.progressAt = context_.now;
  worker.late = context_.now - worker.progressAt >= Worker::kPatience;
}

void Dispatcher::onRecord(Worker& worker, const Record& record) {
  if (record.isForConnection()) {
    groups_.onGroupRecord(worker, record);
    return worker.dropParts();
  }
  const Kind kind = record.kind();
  if (kind == Kind::kPart) return worker.addPart(record.payload());
  if (kind == Kind::kCall) return stages_.onCall(worker, record);
  if (kind == Kind::kCancel) return stages_.onCancel(worker, record.as<fields::Cancel>());
  Job* job = jobs_.find(record.id);
  if (!job || job->worker != &worker) return worker.dropParts();
  if (job->state == Job::State::kPosted) jobs_.start(*job);
  if (kind == Kind::kForward) return stages_.onForward(*job, record);
  if (kind == Kind::kResult) return stages_.onResult(*job, record);
  if (kind == Kind::kRefuse) return jobs_.refuse(*job);
  job->owner->onJobRecord(*job, record);
  if (!record.has(kDone)) return;
  jobs_.complete(*job);
  jobs_.release(*job, Fault::kNone);
}

bool Dispatcher::hasQueue() {
  const auto hasWaiting = [](const Destination& destination) { return destination.waiting > 0; };
  return std::ranges::any_of(stages_.all, hasWaiting) || hasWaiting(pool_.heavy()) || hasWaiting(pool_.trial());
}

// Only what no worker has claimed, so a refused request has not run, and a slow handler is not cut.
void Dispatcher::refuseOverdue() {
  nextOverdueCheck_ = context_.now + kSecond / 2;
  const auto holdsUp = [](const auto& worker) { return worker->queued > 0 && worker->isStuck(); };
  if (!hasQueue() && std::ranges::none_of(workers_, holdsUp)) return;
  jobs_.forEach([&](Job& job) {
    if (isOverdue(job, context_) && Jobs::stop(job)) jobs_.refuse(job);
  });
}

void Dispatcher::dispatch() {
  if (context_.now >= nextOverdueCheck_) refuseOverdue();
  for (Destination& destination : stages_.all) {
    if (destination.posted > 0 && destination.workers.size() > 1) rebalance(jobs_, destination, context_.now);
    destination.drain();
  }
  pool_.dispatch();
  for (const auto& worker : workers_) publish(*worker);
}

void Dispatcher::publish(Worker& worker) {
  if (worker.retiring && !worker.retired && worker.queued + worker.running + worker.residents == 0) {
    worker.retired = worker.notify(Record::of(Kind::kRetire));
  }
  worker.mailbox.pump([this](Record& record) {
    if (Job* job = record.isJob() ? jobs_.find(record.id) : nullptr) job->posted = &record;
  });
  if (worker.mailbox.ring().publish()) worker.channel->workerBell().ring();
  worker.counters.queued.set(worker.queued);
  worker.counters.inFlight.set(worker.running);
}

Micros Dispatcher::sleep() {
  Micros deadline = hasQueue() ? nextOverdueCheck_ : kNever;
  for (const auto& worker : workers_) {
    // A job in its ring may have to be taken back, and replies may come without a bell.
    if (!worker->mailbox.empty()) deadline = context_.now + Worker::kPatience;
    if (worker->mailbox.backedUp() && !worker->mailbox.ring().awaitSpace()) return 0;
    if (!worker->replies.sleep()) return 0;
  }
  return deadline;
}

void Dispatcher::wake() {
  for (const auto& worker : workers_) worker->replies.wake();
}

}  // namespace pentaloop
