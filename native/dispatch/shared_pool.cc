#include "dispatch/shared_pool.h"

#include "dispatch/take_back.h"

namespace pentaloop {

bool SharedPool::hasFreeWorker() const {
  const Worker* worker = heavy_.pick();
  return worker && !worker->late && worker->queued == 0;
}

Destination& SharedPool::forTrial() {
  const Worker* own = trial_.pick();
  return (own ? own->late && hasFreeWorker() : heavy_.pick() != nullptr) ? heavy_ : trial_;
}

void SharedPool::dispatch() {
  for (Worker* worker : trial_.workers) {
    const bool stuck = worker->late && worker->queued > 0 && context_.now - worker->queuedSince >= Worker::kPatience;
    if (stuck && hasFreeWorker()) takeBack(jobs_, *worker, false);
  }
  if (trial_.waiting > 0 && &forTrial() == &heavy_) {
    while (Job* job = trial_.queue.first()) jobs_.redirect(*job, heavy_);
  }
  trial_.drain();
  if (heavy_.posted > 0) rebalance(jobs_, heavy_, context_.now);
  heavy_.drain();
}

void SharedPool::releaseWaiting() {
  for (Destination* destination : {&heavy_, &trial_}) {
    while (Job* job = destination->queue.first()) jobs_.release(*job, Fault::kOverloaded);
  }
}

}  // namespace pentaloop
