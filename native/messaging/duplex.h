#pragma once

#include "dispatch/dispatcher.h"
#include "net/connections.h"

namespace pentaloop {

// What framed TCP and WebSocket share. Each event of a connection is a job: Open, its messages, End, and Close.
// They run in order, and its worker may send at any time.
class Duplex : public Protocol, public JobOwner {
 public:
  bool wantsInput(const Connection& connection) const override;
  void onInput(Connection& connection, Bytes& input) override;
  void onClose(Connection& connection) override;

 protected:
  Duplex(Context& context, Connections& connections, Dispatcher& dispatcher)
      : context_(context), connections_(connections), jobs_(dispatcher.jobs()), destination_(dispatcher.front()) {}

  // What each of its jobs keeps.
  struct Event {
    static Event& of(Job& job) { return job.attachment<Event>(); }

    uint32_t inputBytes = 0;
    Chain parked;  // output that waits for the jobs before it
  };

  // False if the input has to wait.
  virtual bool takeMessage(Connection& connection, Bytes& input) = 0;

  static Record eventOf(Kind kind, const Connection& connection, int32_t detail = 0);
  Job& createJob(Connection& connection, bool bound);
  // Sends a job that is not refused, since a connection has only three such.
  void announce(Job& job, const Record& record, Bytes payload = {});
  // An Open goes to any worker, unless the connection has been `placed` with one.
  void announce(Connection& connection, Kind kind, bool placed = false);
  // A job for the next message, and its worker. Without a job, the connection has been deferred.
  std::pair<Job*, Worker*> admitMessage(Connection& connection, bool bound);
  void submitMessage(Job& job, Worker* worker, const Record& record, Bytes peer, Bytes data);
  // Destroys a job that has been released, and makes way for the next.
  void conclude(Job& job);

  void noteWaiter(Connection& connection, Worker& worker, const Record& record);
  void tellWaiters(Connection& connection, bool closed);

  // `idle` is for a connection that waits for its peer.
  Micros deadlineOf(const Connection& connection, Micros idle, bool midMessage) const;
  void countTimeout(const Connection& connection);

  Context& context_;
  Connections& connections_;
  Jobs& jobs_;
  Destination& destination_;
  bool describes_ = false;  // an Open ends in the connection's description, for node:http
};

}  // namespace pentaloop
