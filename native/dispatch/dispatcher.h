// Gets jobs to workers, and what workers say back to the protocols. All work passes through here, also from one
// stage to the next, so every model is this with other numbers: one worker on the loop's thread, a pool of them,
// or a pool for each stage.
//
//   dispatcher.cc           jobs, and the choice of a worker
//   dispatcher_workers.cc   workers: their records, their wake-ups, their coming and going
//   dispatcher_recall.cc    taking jobs back
//   dispatcher_stages.cc    forward and call
#pragma once

#include <deque>
#include <vector>

#include "dispatch/controllers.h"
#include "dispatch/worker.h"
#include "net/connections.h"

namespace pentaloop {

class Dispatcher {
 public:
  enum class Verdict : uint8_t { kAdmit, kWait, kRefuse };
  struct Admission {
    Verdict verdict;
    Worker* worker = nullptr;  // null: the job will wait in the queue
  };

  Dispatcher(Context& context, Connections& connections);

  // For protocols.

  // Whether the connection's next job can be taken now.
  Admission admit(const Connection& connection, bool bound);
  // Adds a job to the connection's. Null if there are too many, except for the few that it cannot do without.
  Job* createJob(Connection& connection, bool essential = false);
  void destroyJob(Job& job);
  // Sends a job on its way, and may release it at once. The record gets the job's id.
  void submit(Job& job, Worker* worker, Record record, Bytes first, Bytes second = {});
  // False if there is no memory for the payload. Without one it cannot fail.
  bool notify(Worker& worker, const Record& record, Bytes payload = {});
  // Releases the job if it has not started, and else tells its worker. The same goes for its calls.
  void abort(Job& job);
  void abortCalls(Job& job);
  // Makes the connection stay with a worker, or with none.
  static void settle(Connection& connection, Worker* worker);
  // A job that only notes who waits for a drain. Null if there are too many.
  Job* createWaiter(Worker& worker, uint32_t token);

  // For the loop.

  void configure(const std::vector<StageConfig>& stages);
  void attach(uint32_t block, uint16_t stage, std::shared_ptr<Channel> channel);
  // Its jobs go to others if they have not started, and fail if they have.
  void detach(uint32_t block);
  void retire(uint32_t block);
  void retireAll();
  Worker* find(uint32_t block) const;
  // Also fails all that waits in the queues.
  void detachAll();

  // Learns what the workers have done.
  void collect();
  // Hands out what waits, and wakes the workers.
  void dispatch();
  // When to look again without being woken. Asks the workers to ring for anything they say from now on.
  Micros sleep();
  void wake();
  bool idle() const { return jobs_.size() == 0; }

 private:
  // How long a job waits for a worker that shows no progress.
  static constexpr Micros kPatience = kMillisecond;

  struct Stage {
    JobQueue queue;
    std::vector<Worker*> workers;
    Counters* counters = nullptr;  // null for stage 0
    uint32_t capacity = 0;
    uint32_t held = 0;
    uint32_t posted = 0;
    uint32_t running = 0;
    bool dropped = false;  // by a reload, so it gets no new workers
    BatchController batch;
    AdmissionController admission;

    uint32_t population() const { return held + posted + running; }
  };

  void move(Job& job, Job::State state, Worker* worker = nullptr);
  void account(const Job& job, int change);
  void release(Job& job, Fault fault);
  bool hasRoom(const Worker& worker) const;
  Worker* pick(const Stage& stage) const;
  static bool follows(const Job& job);
  void assign(Job& job, Worker& worker, Record* posted);
  void enqueue(Job& job);
  void drainQueue(Stage& stage);

  void collect(Worker& worker);
  void noteClaim(Record& record);
  void noteStart(Job& job);
  void onRecord(Worker& worker, const Record& record);
  void onConnectionRecord(Worker& worker, const Record& record);
  void publish(Worker& worker);

  bool withdraw(Job& job);
  void rebalance(Stage& stage);
  void recall(Worker& worker, bool dying);
  static bool canRecall(const Job& job, bool dying);

  void onPart(Worker& worker, Bytes bytes);
  void onCall(Worker& worker, const Record& record);
  void onResult(Job& job, const Record& record);
  void onForward(Job& job, const Record& record);
  void enterStage(Job& job, Worker& from, const Record& record);
  void dropParts(Worker& worker);
  void noteCompletion(Job& job);
  void refuse(Job& job);

  Context& context_;
  Connections& connections_;
  Table<Job> jobs_;
  std::deque<Stage> stages_;
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace pentaloop
