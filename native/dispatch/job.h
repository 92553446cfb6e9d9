#pragma once

#include "memory/list.h"
#include "memory/pool.h"
#include "queue/record.h"
#include "sys/clock.h"

namespace pentaloop {

struct Connection;
struct Worker;

// What a request asked of its reply, and how far that has come.
struct Exchange {
  bool headOnly : 1 = false;
  bool legacy : 1 = false;
  bool closes : 1 = false;
  bool begun : 1 = false;
  bool ended : 1 = false;
  bool chunked : 1 = false;
  bool bodyless : 1 = false;
  bool unsized : 1 = false;
};

// Something for a worker to do: an HTTP request, an event of a TCP connection, or a call of a stage.
struct Job {
  enum class State : uint8_t {
    kReleased,  // with no worker and in no queue
    kHeld,      // in its stage's queue
    kPosted,    // sent to `worker`, which is not known to have claimed it
    kStarted,
  };

  Id id;
  State state = State::kReleased;
  bool bound = false;    // it must run where the connection's job before it ran
  bool inParts = false;  // sent as several records, so it cannot be taken back
  bool aborted = false;
  bool isCall = false;
  Exchange exchange;
  uint16_t stage = 0;

  Connection* connection = nullptr;  // null for a call
  Worker* worker = nullptr;
  Record* posted = nullptr;  // in the worker's ring; null while it waits for room there
  Links<Job> siblings;       // among its connection's jobs, or its root's calls
  Links<Job> inQueue;
  Micros createdAt = 0;
  Micros enteredAt = 0;  // its stage
  Micros postedAt = 0;
  Micros startedAt = 0;

  // Who waits for the result of a call, or for output to drain.
  Worker* waiter = nullptr;
  uint32_t token = 0;
  uint32_t inputBytes = 0;

  Job* root = nullptr;  // the connection's job that a call serves
  List<Job, &Job::siblings> calls;

  Record record;  // with `payload`, while held
  Chain payload;
  Chain output;  // a reply that waits for those before it
};

using Siblings = List<Job, &Job::siblings>;
using JobQueue = List<Job, &Job::inQueue>;

}  // namespace pentaloop
