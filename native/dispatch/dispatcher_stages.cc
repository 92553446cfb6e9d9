// Moves work between stages. Payloads are opaque here. A full stage refuses and never waits, so a cycle of
// stages cannot deadlock.
#include "dispatch/dispatcher.h"

namespace pentaloop {
namespace {

using State = Job::State;

void blend(Counter& meanMs, Micros sample) {
  constexpr double kWeight = 1.0 / 16;
  const double sampleMs = static_cast<double>(sample) / kMillisecond;
  meanMs.set(meanMs.get() == 0 ? sampleMs : meanMs.get() + kWeight * (sampleMs - meanMs.get()));
}

}  // namespace

// A stage that a reload leaves out keeps its settings, for the old code's last requests.
void Dispatcher::configure(const std::vector<StageConfig>& stages) {
  for (size_t index = 1; index < stages_.size(); index++) stages_[index].dropped = true;
  for (const StageConfig& config : stages) {
    if (config.index >= stages_.size()) stages_.resize(config.index + 1);
    Stage& stage = stages_[config.index];
    stage.counters = &context_.table[config.block];
    stage.dropped = false;
    stage.capacity = config.queue;
    stage.admission.setTarget(config.targetP90);
  }
}

void Dispatcher::onPart(Worker& worker, Bytes bytes) {
  if (worker.partsLost || context_.hold(worker.parts, bytes)) return;
  context_.pool.clear(worker.parts);
  worker.partsLost = true;
}

void Dispatcher::dropParts(Worker& worker) {
  context_.pool.clear(worker.parts);
  worker.partsLost = false;
}

void Dispatcher::noteCompletion(Job& job) {
  job.worker->counters.completed.add();
  job.worker->counters.jobTimes.record(context_.now - job.enteredAt);
  Stage& stage = stages_[job.stage];
  if (!stage.counters) return;
  stage.counters->completed.add();
  stage.counters->jobTimes.record(context_.now - job.enteredAt);
  blend(stage.counters->waitMs, job.startedAt - job.enteredAt);
  blend(stage.counters->serviceMs, context_.now - job.startedAt);
  stage.admission.onServed(context_.now - job.enteredAt, stage.population(), context_.now);
}

void Dispatcher::onCall(Worker& worker, const Record& record) {
  Job* call = createWaiter(worker, record.b);
  if (!call) {
    dropParts(worker);
    notify(worker, Record::of(Kind::kResult, {}, record.b, static_cast<uint32_t>(Fault::kOverloaded)));
    return;
  }
  call->isCall = true;
  if (Job* caller = jobs_.find(record.id)) {
    call->aborted = caller->aborted;
    call->root = caller->isCall ? caller->root : caller;
    if (call->root) call->root->calls.pushBack(*call);
  }
  enterStage(*call, worker, record);
}

void Dispatcher::onForward(Job& job, const Record& record) {
  Worker& from = *job.worker;
  noteCompletion(job);
  move(job, State::kReleased);
  enterStage(job, from, record);
}

void Dispatcher::enterStage(Job& job, Worker& from, const Record& record) {
  PENTALOOP_ASSERT(record.a > 0 && record.a < stages_.size());
  job.stage = record.a;
  job.enteredAt = context_.now;
  job.inParts = false;
  job.record = Record::of(Kind::kTask, job.id, 0, job.isCall, record.c);
  job.payload = std::exchange(from.parts, {});
  const bool partsLost = std::exchange(from.partsLost, false);
  if (job.aborted) return release(job, Fault::kClientGone);

  Stage& stage = stages_[job.stage];
  const bool admitted =
      stage.held + stage.posted < stage.capacity && stage.admission.admits(stage.population(), stage.workers.size());
  if (partsLost || !admitted) return refuse(job);
  // Straight from ring to ring, if nothing is in the way.
  Worker* worker = stage.held == 0 && job.payload.empty() ? pick(stage) : nullptr;
  if (Record* posted = worker ? worker->mailbox.tryPost(job.record, record.payload()) : nullptr) {
    return assign(job, *worker, posted);
  }
  if (!context_.hold(job.payload, record.payload())) return refuse(job);
  enqueue(job);
}

void Dispatcher::onResult(Job& job, const Record& record) {
  Worker& from = *job.worker;
  noteCompletion(job);
  const Record result = Record::of(Kind::kResult, {}, job.token, 0, record.c);
  bool delivered = false;
  if (job.waiter && !from.partsLost && from.parts.empty()) {
    delivered = notify(*job.waiter, result, record.payload());
  } else if (job.waiter && !from.partsLost && context_.hold(from.parts, record.payload())) {
    job.waiter->mailbox.post(result, from.parts);
    delivered = true;
  }
  dropParts(from);
  if (delivered) job.waiter = nullptr;
  release(job, Fault::kOverloaded);
}

}  // namespace pentaloop
