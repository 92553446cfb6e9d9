#include "dispatch/dispatcher.h"

namespace pentaloop {

using State = Job::State;

void Dispatcher::attach(uint32_t block, uint16_t stage, std::shared_ptr<Channel> channel) {
  PENTALOOP_ASSERT(stage < stages_.size());
  if (channel->crossesThreads()) {
    const int bell = channel->loopBell().fd();
    sys::require(context_.poller.add(bell, sys::kReadable, tokenOf(Source::kBell, bell)), "poll");
  }
  workers_.push_back(std::make_unique<Worker>(block, stage, std::move(channel), context_.table[block], context_.pool));
  workers_.back()->progressAt = context_.now;
  stages_[stage].workers.push_back(workers_.back().get());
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
  recall(*worker, false);
}

void Dispatcher::retireAll() {
  for (const auto& worker : workers_) worker->retiring = true;
}

void Dispatcher::detach(uint32_t block) {
  Worker* worker = find(block);
  if (!worker) return;
  // Whatever is handed out from here on must go to others, even a job that follows one of this worker's.
  worker->retiring = true;
  collect(*worker);
  recall(*worker, true);
  jobs_.forEach([&](Job& job) {
    if (job.waiter == worker) job.waiter = nullptr;
  });
  connections_.forEach([&](Connection& connection) {
    if (connection.worker != worker) return;
    settle(connection, nullptr);
    if (connection.stateful) connection.protocol->onWorkerLost(connection);
  });
  jobs_.forEach([&](Job& job) {
    if (job.worker == worker) release(job, job.state == State::kStarted ? Fault::kWorkerDied : Fault::kOverloaded);
  });
  dropParts(*worker);
  if (worker->channel->crossesThreads()) context_.poller.remove(worker->channel->loopBell().fd());
  std::erase(stages_[worker->stage].workers, worker);
  std::erase_if(workers_, [&](const auto& owned) { return owned.get() == worker; });
}

void Dispatcher::collect() {
  for (const auto& worker : workers_) collect(*worker);
  // admit() takes a queue for a sign that every worker is full. That must not be one left by a worker's going.
  drainQueue(stages_[0]);
}

// Claims come first: a worker does not ring for a reply while it has records left, and a reply is published
// before the next claim. So once all claims are seen, so is every reply that nobody rang for.
void Dispatcher::collect(Worker& worker) {
  bool moved = false;
  worker.mailbox.reclaim([&](Record& record) {
    noteClaim(record);
    moved = true;
  });
  const bool waitsForSpace = worker.replies.drain([&](uint32_t position) {
    onRecord(worker, *reinterpret_cast<const Record*>(worker.replies.at(position)));
    connections_.relieve();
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
  worker.late = context_.now - worker.progressAt >= kPatience;
}

void Dispatcher::noteClaim(Record& record) {
  Job* job = record.isJob() ? jobs_.find(record.id) : nullptr;
  // The job may have been taken back, or have gone on to a stage, since this record was written.
  if (job && job->posted == &record) noteStart(*job);
}

void Dispatcher::noteStart(Job& job) {
  // It started at some time since the last look. An idle worker starts at once, and a busy one is looked at often.
  job.startedAt = std::max(job.postedAt, job.worker->lookedAt);
  if (job.stage != 0) stages_[job.stage].batch.onStart(job.startedAt - job.postedAt, context_.now);
  move(job, State::kStarted, job.worker);
}

void Dispatcher::onRecord(Worker& worker, const Record& record) {
  const Kind kind = record.kind();
  if (record.isForConnection()) return onConnectionRecord(worker, record);
  if (kind == Kind::kPart) return onPart(worker, record.payload());
  if (kind == Kind::kKeep) {
    const bool kept = worker.channel->files().receive(static_cast<int>(record.b));
    return void(notify(worker, Record::of(Kind::kDrain, {}, record.a, kept ? 0 : 1)));
  }
  if (kind == Kind::kForget) return worker.channel->files().forget(static_cast<int>(record.b));
  if (kind == Kind::kCall) return onCall(worker, record);
  Job* job = jobs_.find(record.id);
  if (!job || job->worker != &worker) return dropParts(worker);
  if (job->state == State::kPosted) noteStart(*job);
  if (kind == Kind::kForward) return onForward(*job, record);
  if (kind == Kind::kResult) return onResult(*job, record);
  if (job->connection) job->connection->protocol->onJobRecord(*job, record);
  if (!record.has(kDone)) return;
  noteCompletion(*job);
  release(*job, job->isCall ? Fault::kClientGone : Fault::kNone);
}

void Dispatcher::onConnectionRecord(Worker& worker, const Record& record) {
  Connection* connection = connections_.find(record.id);
  if (connection && connection->phase < Connection::Phase::kDoomed) {
    connection->protocol->onConnectionRecord(*connection, worker, record);
  } else if (record.has(kWantDrain)) {
    notify(worker, Record::of(Kind::kDrain, {}, record.a, 1));
  }
  dropParts(worker);
}

void Dispatcher::dispatch() {
  for (Stage& stage : stages_) {
    if (stage.posted > 0 && stage.workers.size() > 1) rebalance(stage);
    drainQueue(stage);
    if (!stage.counters) continue;
    stage.counters->queued.set(stage.held + stage.posted);
    stage.counters->inFlight.set(stage.running);
    stage.counters->batch.set(stage.batch.size());
  }
  for (const auto& worker : workers_) publish(*worker);
}

void Dispatcher::publish(Worker& worker) {
  if (worker.retiring && !worker.retired && worker.queued + worker.running + worker.residents == 0) {
    worker.retired = notify(worker, Record::of(Kind::kRetire));
  }
  worker.mailbox.pump([this](Record& record) {
    if (Job* job = record.isJob() ? jobs_.find(record.id) : nullptr) job->posted = &record;
  });
  if (worker.mailbox.ring().publish()) worker.channel->workerBell().ring();
  worker.counters.queued.set(worker.queued);
  worker.counters.inFlight.set(worker.running);
}

Micros Dispatcher::sleep() {
  Micros deadline = kNever;
  for (const auto& worker : workers_) {
    // A job in its ring may have to be taken back, and replies may come without a bell.
    if (!worker->mailbox.empty()) deadline = context_.now + kPatience;
    if (worker->mailbox.backedUp() && !worker->mailbox.ring().awaitSpace()) return 0;
    if (!worker->replies.sleep()) return 0;
  }
  return deadline;
}

void Dispatcher::wake() {
  for (const auto& worker : workers_) worker->replies.wake();
}

}  // namespace pentaloop
