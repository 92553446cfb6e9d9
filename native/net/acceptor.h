// A thread that hands connections to loops. It accepts them where the loops have no listeners of their own, and it
// takes idle ones over from a loop that is being replaced. It also sees to it that a new connection does not wait for
// a loop that has ended or stands still while another could serve it. Its methods may be called from one other thread.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "net/inbox.h"
#include "net/listeners.h"
#include "net/pace.h"
#include "sys/doorbell.h"

namespace pentaloop {

class Acceptor {
 public:
  struct Demand {
    uint32_t free = 0;     // lock-step loops without a connection
    uint32_t waiting = 0;  // connections without a loop
  };

  // With `lockStep`, a loop has one connection at a time. Once `spares` are no longer free, the thread calls
  // `onDemand`, which must not block. `loopListeners` are the sets from which loops accept by themselves.
  Acceptor(const std::vector<int>& listeners, const std::vector<std::vector<int>>& loopListeners, CounterTable table,
           bool lockStep, uint32_t spares, std::function<void()> onDemand);
  ~Acceptor();

  // Returns the socket for the LoopConfig of the loop with that block of counters. It stays the acceptor's.
  // `set` is the loop's place in `loopListeners`, if there are any.
  int add(uint32_t block, size_t set);
  // No connection goes to a loop that is not active.
  void setActive(uint32_t block, bool active);
  // The loop has ended. Connections that it never took go to others.
  void remove(uint32_t block);
  // How long a lock-step loop has been free, or 0.
  Micros freeFor(uint32_t block);
  // Says that no more loops will come, so that waiting connections must displace idle ones.
  void setFull(bool full);
  void stopListening();
  Demand demand();

 private:
  struct Target {
    sys::Fd ours;
    sys::Fd theirs;
    Counters* counters = nullptr;
    size_t set = 0;
    double handed = 0;  // messages that the loop counts as received
    Pace pace{};
    std::deque<sys::Fd> inTransit{};  // one for each unread message, where the sender has to keep it
    Micros freeSince = 0;             // 0 while a lock-step loop has a connection
    Micros busySince = 0;
    bool active = false;
    bool yielding = false;
    bool clogged = false;  // its inbox has just refused a connection
  };

  struct Waiting {
    AcceptorMessage message;
    sys::Fd fd;
    bool counted = false;  // as one that had to wait
  };

  // A loop's own listeners. The acceptor only watches them, unless it has to stand in.
  struct Door {
    Listeners listeners;
    bool knocked = false;  // since the last look
  };

  void run();
  void onEvent(uint64_t token);
  void acceptFrom(Listeners& listeners, int fd);
  void onKnock(size_t set, int fd);
  bool standsIn(size_t set) const;
  void read(Target& target, int socket);
  bool hand(Target& target, const AcceptorMessage& message, sys::Fd& fd);
  void probe(Target& target);
  void look();
  void takeBack(Target& target);
  Micros schedule();
  void countWaiting();
  bool takesWork(const Target& target) const { return target.active && (!lockStep_ || target.freeSince != 0); }
  void distribute();
  Target* choose();
  void displace();
  Demand measure() const;

  const CounterTable table_;
  const bool lockStep_;
  const uint32_t spares_;
  const std::function<void()> onDemand_;
  sys::Poller poller_;
  sys::Doorbell bell_;

  std::mutex mutex_;  // for all that follows; no request passes through here
  Listeners listeners_;
  std::vector<Door> doors_;
  std::map<uint32_t, Target> targets_;
  std::deque<Waiting> waiting_;
  size_t displaced_ = 0;  // loops asked to yield for those who wait
  Micros displacedAt_ = 0;
  Micros now_ = 0;
  Micros lookAt_ = kNever;
  bool probedAll_ = false;  // at the last look
  bool hasRelief_ = false;  // some loop has just shown that it is prompt, while another is not
  bool full_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace pentaloop
