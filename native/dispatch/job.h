#pragma once

#include <new>

#include "memory/list.h"
#include "memory/pool.h"
#include "memory/queue/record.h"
#include "sys/clock.h"

namespace pentaloop {

class Destination;
struct Job;
struct OrderGroup;
struct Worker;

// Whoever has made a job, and will destroy it.
class JobOwner {
 public:
  virtual ~JobOwner() = default;

  // What its worker says about it.
  virtual void onJobRecord(Job&, const Record&) {}
  // Of a job whose reply it sends itself: most of the output so far has been sent.
  virtual void onDrained(Job&) {}
  // No worker has the job any more. A fault says why it was not done.
  virtual void onReleased(Job& job, Fault fault) = 0;
};

// Something for a worker to do: a request, an event of a connection, or a call of a stage. Only jobs.cc changes its
// state.
struct Job {
  enum class State : uint8_t {
    kReleased,  // with no worker and in no queue
    kHeld,      // by its owner, which is not done with it
    kWaiting,   // in its destination's queue
    kPosted,    // sent to `worker`, which is not known to have claimed it
    kStarted,
    kLost,  // its worker has gone, and its owner is about to hear
  };

  // Not defaulted, for which GCC clears the whole with a string instruction that is slow to start.
  Job() {}  // NOLINT(modernize-use-equals-default)

  // What its owner keeps with it, which the owner constructs here.
  template <typename Attachment>
  Attachment& attachment() {
    static_assert(sizeof(Attachment) <= sizeof attached && std::is_trivially_destructible_v<Attachment>);
    return *reinterpret_cast<Attachment*>(attached);
  }

  Id id;
  State state = State::kReleased;
  bool ordered = false;  // it starts after those of its group before it, and where they run
  bool bound = false;    // it is for one worker, and no other may have it. If ordered, that is its group's
  bool inParts = false;  // sent as several records, so it cannot be taken back
  bool aborted = false;
  bool isCall = false;
  bool cancellable = false;
  bool forwarded = false;    // a stage or a handler has had its turn
  uint16_t route = 0;        // its owner's number for the kind of work
  uint32_t forwardedBy = 0;  // the block of the first worker that has had its turn

  JobOwner* owner = nullptr;
  OrderGroup* group = nullptr;
  Destination* destination = nullptr;
  Worker* worker = nullptr;
  Record* posted = nullptr;  // in the worker's ring; null while it waits for room there
  Links<Job> siblings;       // in its group, or among its root's calls
  Links<Job> inQueue;
  Micros enteredAt = 0;  // its destination
  Micros postedAt = 0;
  Micros startedAt = 0;  // 0 until then

  Job* root = nullptr;  // the job that a call serves
  List<Job, &Job::siblings> calls;

  // Who waits for the result of a call, or for output to drain.
  Worker* waiter = nullptr;
  uint32_t token = 0;

  Chain payload;  // with `record`, while it waits
  Record record;
  alignas(void*) std::byte attached[56];
};

using Siblings = List<Job, &Job::siblings>;
using JobQueue = List<Job, &Job::inQueue>;

// Jobs that belong together: those of one connection.
struct OrderGroup {
  // Makes its ordered jobs go to that worker, or to any.
  void stayWith(Worker* next);
  // The worker of a stateful group keeps something for it between jobs, and so does not end before it.
  void setStateful(bool keeps);

  Siblings jobs;  // oldest first
  Worker* worker = nullptr;
  uint16_t jobCount = 0;
  uint16_t jobsAtWorker = 0;
  bool stateful = false;
};

}  // namespace pentaloop
