#include "dispatch/stages.h"

namespace pentaloop {
namespace {

bool isStarved(const Job& job) { return job.destination->waiting + job.destination->posted == 0; }

}  // namespace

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
    // A cancellable call stands in for a client elsewhere, so what it calls goes when it goes.
    call.root = caller->isCall && !caller->cancellable ? caller->root : caller;
    if (call.root) call.root->calls.pushBack(call);
  }
  call.cancellable = record.has(kCancellable);
  if (call.cancellable) from.cancellable[token] = call.id;
  enter(call, from, record);
}

void Stages::onCancel(Worker& from, fields::Cancel cancel) {
  const auto entry = from.cancellable.find(cancel.token);
  Job* call = entry == from.cancellable.end() ? nullptr : jobs_.find(entry->second);
  if (!call) return;
  if (cancel.how == Cancel::kAbort) return jobs_.abort(*call);
  if (cancel.how == Cancel::kSignal) {
    if (call->worker) call->worker->notify(Record::of(Kind::kAbort, call->id, fields::Toggle{false}));
  } else if (!call->forwarded && Jobs::stop(*call)) {
    jobs_.refuse(*call);
  } else {
    from.notify(Record::of(Kind::kKept, {}, fields::Output{cancel.token}).with(kStarved, isStarved(*call)));
  }
}

void Stages::onForward(Job& job, const Record& record) {
  Worker& from = *job.worker;
  jobs_.complete(job);
  job.ordered = job.bound = job.inParts = false;
  if (!job.forwarded) job.forwardedBy = from.block;
  job.forwarded = true;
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
      Record::of(Kind::kResult, {}, fields::Result{.token = job.token, .parcel = record.as<fields::Result>().parcel})
          .with(kStarved, isStarved(job));
  bool delivered = false;
  if (job.waiter && !from.partsLost && from.parts.empty()) {
    delivered = job.waiter->notify(result, record.payload());
  } else if (job.waiter && !from.partsLost && context_.hold(from.parts, record.payload())) {
    job.waiter->mailbox.post(result, from.parts);
    delivered = true;
  }
  from.dropParts();
  if (delivered && job.cancellable) job.waiter->cancellable.erase(job.token);
  if (delivered) job.waiter = nullptr;
  jobs_.release(job, Fault::kOverloaded);
}

// A call that ends without a result was given up because its client had gone.
void Stages::onReleased(Job& call, Fault fault) {
  const fields::Result result{call.token, fault == Fault::kNone ? Fault::kClientGone : fault};
  const bool started = call.forwarded || call.startedAt != 0;
  if (call.waiter) call.waiter->notify(Record::of(Kind::kResult, {}, result).with(kStarted, started));
  if (call.waiter && call.cancellable) call.waiter->cancellable.erase(call.token);
  jobs_.destroy(call);
}

}  // namespace pentaloop
