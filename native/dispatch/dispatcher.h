// A loop's workers: their coming and going, what they say, and their wake-ups. It knows nothing of sockets or HTTP.
#pragma once

#include "dispatch/shared_pool.h"
#include "dispatch/stages.h"

namespace pentaloop {

class Dispatcher {
 public:
  // Whoever has the order groups.
  class Groups {
   public:
    virtual ~Groups() = default;

    virtual void onGroupRecord(Worker& worker, const Record& record) = 0;
    // No group may stay with it. Its jobs are released next.
    virtual void onWorkerLost(Worker& worker) = 0;
    virtual void onMemoryLow() = 0;
  };

  Dispatcher(Context& context, Groups& groups) : context_(context), groups_(groups) {}

  Jobs& jobs() { return jobs_; }
  // Takes what clients bring.
  Destination& front() { return stages_.all.front(); }
  SharedPool& pool() { return pool_; }
  void configure(const std::vector<StageConfig>& stages) { stages_.configure(stages); }

  void attach(uint32_t block, Destination& destination, std::shared_ptr<Channel> channel);
  void attach(uint32_t block, uint16_t stage, std::shared_ptr<Channel> channel) {
    attach(block, stages_.all.at(stage), std::move(channel));
  }
  // Its jobs go to others if they have not started, and fail if they have.
  void detach(uint32_t block);
  // Also fails all that waits in the queues.
  void detachAll();
  void retire(uint32_t block);
  void retireAll();
  Worker* find(uint32_t block) const;

  // Learns what the workers have done.
  void collect();
  // Hands out what waits, and wakes the workers.
  void dispatch();
  // When to look again without being woken. Asks the workers to ring for anything they say from now on.
  Micros sleep();
  void wake();
  bool idle() const { return jobs_.empty(); }

 private:
  void collect(Worker& worker);
  void onRecord(Worker& worker, const Record& record);
  void publish(Worker& worker);
  bool hasQueue();
  void refuseOverdue();

  Context& context_;
  Groups& groups_;
  Jobs jobs_{context_};
  Stages stages_{context_, jobs_};
  SharedPool pool_{context_, jobs_};
  std::vector<std::unique_ptr<Worker>> workers_;
  Micros nextOverdueCheck_ = 0;
};

}  // namespace pentaloop
