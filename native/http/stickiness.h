// Keeps each client with one of the loop's workers. A request that has a key is bound to the worker that holds it. One
// that has none goes anywhere, and its reply may issue one.
#pragma once

#include <unordered_map>

#include "codec/http_head.h"
#include "dispatch/destination.h"
#include "memory/sticky_table.h"
#include "net/connection.h"

namespace pentaloop {

// It owns the jobs of requests in place of `replies`, so it sees a key before the client can.
class Stickiness final : public JobOwner {
 public:
  Stickiness(Context& context, Destination& front, JobOwner& replies, http::StickyKey key);

  // In place of Destination::admit().
  Admission admit(const http::Head& head, const Connection& connection, const OrderGroup* order);
  // Makes a connection stay with the worker for the key in `head`, if it has one. False if it has to wait.
  bool place(Connection& connection, Bytes target, Bytes head);

  void onJobRecord(Job& job, const Record& record) override;
  void onReleased(Job& job, Fault fault) override;

 private:
  // Of a reply whose body has issued no key so far.
  struct Opening {
    std::string tail;  // in which one may have begun
    size_t seenBytes = 0;
    bool isCompressed = false;  // its text comes in Key records
  };

  Worker* serving(std::optional<uint32_t> block) const;
  Worker* workerFor(Bytes key);
  Verdict whileNoneServes();
  void give(uint64_t hash, Worker& worker, bool isNewClient);
  bool learn(const Job& job, Bytes reply);
  void readBody(Job& job, const Record& record);

  Context& context_;
  Destination& front_;
  JobOwner& replies_;
  const http::StickyKey key_;
  const std::shared_ptr<StickyTable> table_;        // its holders are workers' blocks
  std::unordered_map<uint32_t, Opening> openings_;  // by the slot of the job
  Micros waitingSince_ = 0;                         // for any worker to serve
  Micros waitedAt_ = 0;
};

}  // namespace pentaloop
