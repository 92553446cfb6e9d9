// A loop's destinations, and the work that moves between them. Payloads are opaque here. A full stage refuses and
// never waits, so a cycle of stages cannot deadlock.
#pragma once

#include <deque>

#include "dispatch/destination.h"

namespace pentaloop {

// It owns the calls.
class Stages final : public JobOwner {
 public:
  Stages(Context& context, Jobs& jobs) : context_(context), jobs_(jobs) { all.emplace_back(context, jobs); }

  void configure(const std::vector<StageConfig>& configs);

  void onCall(Worker& from, const Record& record);
  void onCancel(Worker& from, fields::Cancel cancel);
  void onForward(Job& job, const Record& record);
  void onResult(Job& job, const Record& record);
  void onReleased(Job& call, Fault fault) override;

  std::deque<Destination> all;  // the first takes what clients bring

 private:
  void enter(Job& job, Worker& from, const Record& record);

  Context& context_;
  Jobs& jobs_;
};

}  // namespace pentaloop
