// One thread's share of a load.
//
// In a closed loop, a connection sends again as soon as it has a reply. In an open loop, requests fall due at a
// steady rate and take the connection that has been free longest. If none is free they wait, and since latency
// runs from the time a request was due, a server that stalls is charged for every request that it held up.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <random>

#include "io/load/plan.h"
#include "io/outbound.h"

namespace pentaloop::load {

class Client {
 public:
  // Takes the share numbered `index` of plan.threads.
  Client(const Plan& plan, uint32_t index);

  // Returns when every request has an outcome, or soon after `cancelled` is set.
  void run(const std::atomic<bool>& cancelled);

  // Moves the latencies gathered so far to the end of `into`. Any thread may call it.
  void takeLatencies(Latencies& into);

  // These two are for after run().
  const std::vector<Tally>& tallies() const { return tallies_; }
  // The part of the duration that was not spent waiting for the server or the clock.
  double busyShare() const { return busyShare_; }

 private:
  struct Request {
    Nanos dueAt;
    Nanos sentAt;
    uint32_t index;
    bool resent;
  };

  struct Connection {
    std::optional<io::Outbound> socket;  // opened again when there is something to send
    Nanos openedAt = 0;
    ReplyReader reader;
    std::deque<Request> awaited;
    std::string output;
    size_t written = 0;
    bool hasReplied = false;
    bool listed = false;  // in free_
  };

  void turn();
  void wait(Nanos until);
  void tick();
  void offer(Connection& connection);
  void sendDue();
  void enqueue(Connection& connection, Nanos dueAt);
  bool open(Connection& connection);
  void close(Connection& connection);
  void flush(Connection& connection);
  bool receive(Connection& connection);
  void readReplies(Connection& connection, std::string_view input);
  void lose(Connection& connection, int error);
  void resend(Connection& connection);
  void failAll(Connection& connection, Failure failure);
  void conclude(Connection& connection, int outcome);
  void countUnsent();
  void publish();

  bool isOpenLoop() const { return interval_ > 0; }
  bool hasMoreToSend() const;
  Nanos nextDueAt() const { return start_ + static_cast<Nanos>(nextDue_); }
  void scheduleNext();
  uint32_t requestAt(uint64_t sequence) const { return plan_.order[(orderOffset_ + sequence) % plan_.order.size()]; }
  uint64_t tokenOf(const Connection& connection) const { return &connection - connections_.data(); }

  const Plan& plan_;
  // Both keep the threads out of step with each other.
  const double phase_;
  const uint64_t orderOffset_;
  double interval_ = 0;
  uint64_t dueInAll_ = 0;
  double nextDue_ = 0;  // from the start
  std::mt19937_64 random_;

  sys::Poller poller_;
  std::vector<Connection> connections_;
  std::deque<uint32_t> free_;
  std::vector<char> input_;
  std::vector<sys::Event> events_;
  uint64_t issued_ = 0;
  uint64_t inFlight_ = 0;
  Nanos now_ = 0;
  Nanos start_ = 0;
  Nanos end_ = 0;
  Nanos nextTick_ = 0;
  Nanos waited_ = 0;
  double busyShare_ = 0;

  std::vector<Tally> tallies_;
  Latencies gathered_;
  std::mutex mutex_;
  Latencies published_;
};

}  // namespace pentaloop::load
