// The one connection state machine: reading, writing, timing out and closing, for every protocol and model.
#pragma once

#include <functional>

#include "core/context.h"
#include "net/idle_eviction.h"
#include "net/timer_wheel.h"

namespace pentaloop {

class Connections {
 public:
  static constexpr size_t kReadBytes = 64 * 1024;
  // What a protocol may be given at once: an incomplete head and one read.
  static constexpr size_t kMaxInputBytes = 2 * kReadBytes;
  // Above the first, a protocol takes no more work. At the second, those who wait for a drain are told.
  static constexpr size_t kHighWaterBytes = 256 * 1024;
  static constexpr size_t kLowWaterBytes = 64 * 1024;

  explicit Connections(Context& context);

  // For protocols.

  // Queues output, to be sent by the end of the turn. Ignored unless the connection is open.
  void write(Connection& connection, Bytes bytes);
  // Sends the queued output now, and then `more`, which is copied only as far as the socket does not take it.
  void flush(Connection& connection, Bytes more = {});
  // The same, but what the socket does not take stays in `more`.
  void offer(Connection& connection, Bytes& more);
  void send(Connection& connection, Bytes bytes) {
    bytes.size() < kDirectBytes ? write(connection, bytes) : flush(connection, bytes);
  }
  // Output that the caller has put into `connection.output` itself.
  void markDirty(Connection& connection) {
    if (!dirty_.contains(connection)) dirty_.pushBack(connection);
  }
  // The protocol may want input again.
  void resume(Connection& connection) {
    const bool pending = connection.readable || (!connection.input.empty() && !connection.starved) ||
                         (connection.inputEnded && !connection.endReported);
    if (pending && connection.queue == Connection::Queue::kNone) schedule(connection);
  }
  // Tries the connection again soon, behind others that wait for room.
  void defer(Connection& connection);
  // Closes once the output is sent. With `lingers`, the peer may still be sending.
  void end(Connection& connection, bool lingers);
  // Closes without sending more. `error` is 0, a Fault or -errno; all but 0 reset the connection.
  void drop(Connection& connection, int error);
  void arm(Connection& connection, Micros deadline) { timers_.setBy(connection, deadline, context_.now); }
  // One of a connection's jobs has been destroyed.
  void onJobGone(Connection& connection) {
    if (connection.phase != Connection::Phase::kClosed || !connection.jobs.empty()) return;
    connection.stayWith(nullptr);
    schedule(connection);
  }
  IdleEviction& idleEviction() { return idleEviction_; }

  // For the loop.

  // Told of each connection that has closed, before its protocol.
  std::function<void(const Connection&)> onClosed;

  // Null if it has been refused.
  Connection* adopt(sys::Fd fd, const sys::Peer& peer, Protocol& protocol);
  // Sends a FIN behind the output, which must have gone, and goes on reading.
  void endOutput(Connection& connection);
  // A connection heeds them from the next time that it is looked at.
  void setWaits(Micros head, Micros idle);
  void onEvent(Id id, uint32_t ready);
  // Gives each ready connection one read.
  void serveReady();
  // Makes some deferred connections ready.
  void retryDeferred();
  void flushDirty();
  void expireTimers();
  // Resets the connections that have stalled longest, until the pool has its reserve again.
  void relieve() {
    if (context_.memoryIsLow()) evictHolders();
  }
  void stop(Connection& connection, bool forced);
  void closeAll();

  Connection* find(Id id) const { return table_.find(id); }
  template <typename Visit>
  void forEach(Visit visit) const {
    table_.forEach(visit);
  }
  uint32_t size() const { return table_.size(); }
  Micros nextDeadline() const;

 private:
  // From this size on, a copy costs more than the chance to share a write is worth.
  static constexpr size_t kDirectBytes = 8 * 1024;

  using Queue = List<Connection, &Connection::inQueue>;

  void schedule(Connection& connection);
  void dequeue(Connection& connection);
  void serve(Connection& connection);
  void feed(Connection& connection);
  size_t receive(Connection& connection, char* into);
  size_t receiveRaw(Connection& connection, char* into, size_t size);
  size_t receiveEncrypted(Connection& connection, char* into);
  bool transmit(Connection& connection, Bytes& more);
  bool transmitRaw(Connection& connection, Chain& output, Bytes& more);
  bool transmitEncrypted(Connection& connection, Bytes& more);
  int encryptBatch(Connection& connection, Bytes& more);
  void releaseTls(Connection& connection);
  void notePeerEnd(Connection& connection);
  void finishEnding(Connection& connection);
  void close(Connection& connection);
  void trackHolder(Connection& connection, bool progressed);
  void evictHolders();
  Micros writeDeadlineOf(const Connection& connection) const;
  Micros deadlineOf(const Connection& connection) const;
  void checkDeadline(Connection& connection);

  Context& context_;
  IdleEviction idleEviction_{context_, *this};
  Table<Connection> table_;
  TimerWheel timers_;
  Micros shortestTimeout_;
  sys::Mapping scratch_;  // every read lands here, so only what is left over takes a buffer
  std::string wire_;      // TLS records on their way out
  Queue ready_;           // the poller says nothing of bytes that are already read
  Queue deferred_;
  size_t readyCount_ = 0;
  List<Connection, &Connection::inDirty> dirty_;
  List<Connection, &Connection::inHolders> holders_;  // of buffers; the one that has stalled longest is first
};

}  // namespace pentaloop
