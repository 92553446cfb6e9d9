// What a node:http listener is told of connections. A worker keeps a socket for each that it has seen, and asks to hear
// of its end. All of this lies beside the connections, so that no other app pays for it.
#pragma once

#include <string>
#include <vector>

#include "dispatch/dispatcher.h"
#include "net/connection.h"

namespace pentaloop {

class ListenerSockets {
 public:
  explicit ListenerSockets(Destination& front) : front_(front) {}

  // For a request's text: the connection's id, and the line of net/description.h.
  Bytes descriptionOf(const Connection& connection);
  // Tells one worker, if one has room. Otherwise the first request does.
  void announce(const Connection& connection);

  Admission admitMalformed() { return front_.admit(nullptr); }
  // `bytes` start where the request does.
  void submitMalformed(Job& job, Worker* worker, int status, Bytes bytes);

  // `connection` is null if it has ended already.
  void watch(Worker& worker, Id id, const Connection* connection);
  void onEnd(const Connection& connection);
  void onWorkerLost(Worker& worker);

 private:
  struct Known {
    uint32_t generation = 0;
    std::string description;  // kept, since making one takes system calls
    std::vector<Worker*> watchers;
  };

  Known& knownOf(const Connection& connection);
  std::string factsOf(const Connection& connection);

  Destination& front_;
  std::vector<Known> known_;  // by a connection's slot
};

}  // namespace pentaloop
