// Takes jobs back from a worker that has not claimed them. The worker and the loop both change a record's claim
// from Queued by compare-and-swap, so exactly one of them gets the job, and none runs twice.
#pragma once

#include "dispatch/destination.h"

namespace pentaloop {

// All that can go, to the front of their queues. A `dying` worker starts nothing from here on.
void takeBack(Jobs& jobs, Worker& worker, bool dying);
// From each worker whose jobs would start sooner at another.
void rebalance(Jobs& jobs, Destination& destination, Micros now);

}  // namespace pentaloop
