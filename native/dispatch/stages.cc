#include "dispatch/stages.h"

namespace pentaloop {

// A stage that a reload leaves out keeps its settings, for the old code's last requests.
void Stages::configure(const std::vector<StageConfig>& configs) {
  for (size_t index = 1; index < all.size(); index++) all[index].dropped = true;
  for (const StageConfig& config : configs) {
    while (config.index >= all.size()) all.emplace_back(context_, jobs_);
    all[config.index].configure(config);
  }
}

void Stages::onCall(Worker& from, const Record& record) {
  const uint32_t token = record.as<fields::Call>().token;
  if (!jobs_.hasRoom()) {
    from.dropParts();
    from.notify(Record::of(Kind::kResult, {}, fields::Result{token, Fault::kOverloaded}));
    return;
  }
  Job& call = jobs_.create(this);
  call.isCall = true;
  call.waiter = &from;
  call.token = token;
  if (Job* caller = jobs_.find(record.id)) {
    call.aborted = caller->aborted;
    call.root = caller->isCall ? caller->root : caller;
    if (call.root) call.root->calls.pushBack(call);
  }
  enter(call, from, record);
}

void Stages::onForward(Job& job, const Record& record) {
  Worker& from = *job.worker;
  jobs_.complete(job);
  job.ordered = job.inParts = false;
  enter(job, from, record);
}

void Stages::enter(Job& job, Worker& from, const Record& record) {
  const auto call = record.as<fields::Call>();
  job.payload = std::exchange(from.parts, {});
  const bool partsLost = std::exchange(from.partsLost, false);
  if (job.aborted) return jobs_.release(job, Fault::kClientGone);
  if (call.stage == 0 || call.stage >= all.size()) return jobs_.release(job, Fault::kWorkerDied);

  Destination& stage = *(job.destination = &all[call.stage]);
  if (partsLost || !stage.admitsTask()) return jobs_.refuse(job);
  const Record task = Record::of(Kind::kTask, {}, fields::Task{.isCall = job.isCall, .parcel = call.parcel});
  // Straight from ring to ring, if nothing is in the way.
  stage.submit(job, stage.waiting == 0 && job.payload.empty() ? stage.pick() : nullptr, task, {}, record.payload());
}

void Stages::onResult(Job& job, const Record& record) {
  Worker& from = *job.worker;
  jobs_.complete(job);
  const Record result =
      Record::of(Kind::kResult, {}, fields::Result{.token = job.token, .parcel = record.as<fields::Result>().parcel});
  bool delivered = false;
  if (job.waiter && !from.partsLost && from.parts.empty()) {
    delivered = job.waiter->notify(result, record.payload());
  } else if (job.waiter && !from.partsLost && context_.hold(from.parts, record.payload())) {
    job.waiter->mailbox.post(result, from.parts);
    delivered = true;
  }
  from.dropParts();
  if (delivered) job.waiter = nullptr;
  jobs_.release(job, Fault::kOverloaded);
}

// A call that ends without a result was given up because its client had gone.
void Stages::onReleased(Job& call, Fault fault) {
  const fields::Result result{call.token, fault == Fault::kNone ? Fault::kClientGone : fault};
  if (call.waiter) call.waiter->notify(Record::of(Kind::kResult, {}, result));
  jobs_.destroy(call);
}

}  // namespace pentaloop
