// A queue with its workers. Every model is this with other numbers: one worker on the loop's thread, a pool of them,
// or a pool for each stage.
#pragma once

#include <vector>

#include "dispatch/controllers.h"
#include "dispatch/jobs.h"
#include "dispatch/worker.h"

namespace pentaloop {

enum class Verdict : uint8_t { kAdmit, kWait, kRefuse };

struct Admission {
  Verdict verdict;
  Worker* worker = nullptr;  // null: the job will wait in the queue
  bool bound = false;        // to that worker
};

class Destination {
 public:
  Destination(Context& context, Jobs& jobs) : context_(context), jobs_(jobs), capacity_(context.limits.queue) {}

  // Makes it a stage, with counters and controllers.
  void configure(const StageConfig& config);

  // For work that can be left with its client: whether a job can be taken now. `group` is given for an ordered one.
  Admission admit(const OrderGroup* group, bool bound = false);
  // The same for a job that only this worker may have.
  Admission admitAt(Worker& worker);
  // For work that cannot, as it comes from another stage.
  bool admitsTask() const { return waiting + posted < capacity_ && admission_.admits(population(), workers.size()); }
  // Sends a job on its way, with these bytes behind any in its `payload`. Without the memory, it is refused at once.
  void submit(Job& job, Worker* worker, Record record, Bytes first, Bytes second = {});
  // Hands out what waits.
  void drain();

  // The least loaded worker that has room, or null.
  Worker* pick() const;
  bool hasRoom(const Worker& worker) const;

  // For Jobs.
  void onStart(const Job& job);
  void onServed(const Job& job);

  JobQueue queue;
  std::vector<Worker*> workers;
  Counters* counters = nullptr;  // a stage's
  uint32_t waiting = 0;
  uint32_t posted = 0;
  uint32_t running = 0;
  bool dropped = false;  // by a reload, so it gets no new workers

 private:
  uint32_t batchSize() const { return relay_ ? BatchController::kMax : batch_.size(); }
  Verdict whenFull();
  uint32_t population() const { return waiting + posted + running; }

  Context& context_;
  Jobs& jobs_;
  uint32_t capacity_;
  bool relay_ = false;
  BatchController batch_;
  AdmissionController admission_;
  BurstController burst_;
};

}  // namespace pentaloop
