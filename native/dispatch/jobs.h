// A loop's jobs, and every change of their state.
//
//              wait            post            start
//   Released ───────▶ Waiting ───────▶ Posted ───────▶ Started
//      ▲                      ◀───────    │               │
//      │                      takeBack    ▼ lose          │
//      └──── release, from any state ─── Lost ◀───────────┘
//
// A job that need not wait is posted at once.
#pragma once

#include "core/context.h"
#include "dispatch/job.h"

namespace pentaloop {

class Jobs {
 public:
  explicit Jobs(Context& context);

  // Past this, only the few that a connection cannot do without may be made. The table has room for those.
  bool hasRoom() const { return table_.size() < kMaxJobs; }
  // In a group it comes last, and is ordered.
  Job& create(JobOwner* owner, OrderGroup* group = nullptr);
  void destroy(Job& job);

  // Its owner keeps a released job for now. It can be aborted like one that waits.
  static void hold(Job& job) { job.state = Job::State::kHeld; }
  static void letGo(Job& job) { job.state = Job::State::kReleased; }
  void wait(Job& job);
  void post(Job& job, Worker& worker, Record* posted);
  void start(Job& job);
  // It waits again. The caller puts it into the queue, where its place is at the front.
  void takeBack(Job& job, const Record& record);
  // It goes on waiting, at the end of another queue.
  void redirect(Job& job, Destination& destination);
  // The later jobs of its group need not follow it. Only for one that has started or ended.
  static void leaveOrder(Job& job);
  void lose(Job& job);
  // Its worker has done its part. It is released, but the caller decides whether it goes on or its owner is told.
  void complete(Job& job);
  void release(Job& job, Fault fault);
  void refuse(Job& job);
  // True if no worker will start the job from here on. The caller then releases it.
  static bool stop(Job& job);
  // Releases the job if it has not started, and else tells its worker. The same goes for its calls.
  void abort(Job& job);
  void abortCalls(Job& job);

  // The loop's side of the race for a posted job. The worker tries the same, for Claim::kStarted.
  static bool seize(Record& record, Claim claim);

  Job* find(Id id) const { return table_.find(id); }
  // Null for a notice, and for a job that has been taken back or has gone on to a stage since.
  Job* postedAs(const Record& record) const {
    Job* job = record.isJob() ? find(record.id) : nullptr;
    return job && job->posted == &record ? job : nullptr;
  }
  template <typename Visit>
  void forEach(Visit visit) const {
    table_.forEach(visit);
  }
  bool empty() const { return table_.size() == 0; }

 private:
  static constexpr uint32_t kMaxJobs = 1 << 20;

  static void move(Job& job, Job::State state, Worker* worker = nullptr);

  Context& context_;
  Table<Job> table_;
};

}  // namespace pentaloop
