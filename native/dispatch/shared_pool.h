// A loop's view of the pool that it shares with other loops. One worker is kept for work that is on trial, so that
// this neither waits nor is refused because of work that is known to be heavy.
#pragma once

#include "dispatch/destination.h"

namespace pentaloop {

class SharedPool {
 public:
  SharedPool(Context& context, Jobs& jobs)
      : context_(context), jobs_(jobs), heavy_(context, jobs), trial_(context, jobs) {}

  Destination& heavy() { return heavy_; }
  Destination& trial() { return trial_; }
  // The worker for trials, unless that is held up and another is free.
  Destination& forTrial();

  // Hands out what waits.
  void dispatch();
  // It gets no new workers, so work that finds none is refused.
  void disband() { heavy_.dropped = trial_.dropped = true; }
  void releaseWaiting();

 private:
  bool hasFreeWorker() const;

  Context& context_;
  Jobs& jobs_;
  Destination heavy_;
  Destination trial_;
};

}  // namespace pentaloop
