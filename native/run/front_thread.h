#pragma once

#include <thread>

#include "run/front.h"
#include "sys/doorbell.h"

namespace pentaloop::run {

// Runs a front on a thread of its own, so that no copy can hold up another's requests.
class FrontThread {
 public:
  struct Config {
    int listener = -1;  // is duplicated
    std::shared_ptr<const tls::Context> credentials;
    Micros handshakeTimeout = 0;
    Micros headTimeout = 0;
    std::shared_ptr<Steering> steering;
    std::vector<sys::Address> copies;
    size_t headBytes = 0;
  };

  explicit FrontThread(Config config);
  // Passes on what copies have written, as far as the clients' sockets take it. Node would have sent as much.
  ~FrontThread();

  // Calls `body(loop, front)` between two turns.
  template <typename Body>
  void between(Body body) {
    const std::lock_guard lock(mutex_);
    body(loop_, front_);
    bell_.ring();
  }
  Front::Timeouts& timeouts() { return front_.timeouts(); }
  bool hasConnections() { return loop_.context().counters.connections.get() > 0; }

 private:
  void serve();

  SocketLoop loop_;
  Front front_;
  sys::Doorbell bell_;
  std::mutex mutex_;  // the thread holds it, except while it waits
  bool ended_ = false;
  std::thread thread_;
};

}  // namespace pentaloop::run
