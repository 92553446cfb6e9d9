// The loop that parses requests and messages, and gives them to workers.
#pragma once

#include "http/cache/cache.h"
#include "http/files/static_files.h"
#include "http/http1/http1.h"
#include "http/http2/http2.h"
#include "loop/loop.h"
#include "messaging/tcp.h"
#include "messaging/websocket.h"

namespace pentaloop {

class DispatchLoop final : public Loop, Dispatcher::Groups {
 public:
  DispatchLoop(const LoopConfig& config, CounterTable table, Manifest manifest);
  // What watches a held request's reply belongs to the cache, which goes first.
  ~DispatchLoop() override { held_.forgetAll(); }

  void reconfigure(Manifest manifest);
  Dispatcher& dispatcher() { return dispatcher_; }

  void work() override;
  Micros nextDeadline() override;
  // Only sends what the workers have written.
  void flush();

  // Stops accepting. Workers are retired once the last connection has ended.
  void stop(Mode mode);
  // Gives a worker no new work.
  void retire(uint32_t block);
  // Ends the stateful connections that keep a retiring worker.
  void dismiss(uint32_t block);
  // For a loop that will not run again: answers what it can, and closes everything.
  void abandon();

 private:
  void onGroupRecord(Worker& worker, const Record& record) override;
  void onWorkerLost(Worker& worker) override;
  void onMemoryLow() override { connections_.relieve(); }

  void onPolled() override;
  void onAdopted(Connection& connection, Note note) override;
  void onYield() override;
  void onServed() override;

  void readClocks();
  void updateDate();
  void heedReplacement();
  void collect(Micros deadline);
  void stopResidents(uint32_t block, bool forced);
  bool stopped() const { return context_.mode >= Mode::kHandingOver; }

  Dispatcher dispatcher_;
  WebSocket websocket_;
  RouteTally tally_;
  Placement placement_;
  Replies replies_{context_, tally_};
  Requests requests_{context_, connections_, dispatcher_, replies_, tally_, placement_};
  Http1 http_{context_, connections_, dispatcher_.jobs(), requests_, replies_, websocket_};
  HeldRequests held_{context_, dispatcher_.jobs(), requests_, replies_};
  FileAnswers files_;
  std::optional<StaticFiles> static_;
  std::optional<Cache> cache_;
  std::optional<Http2> http2_;
  std::optional<Tcp> tcp_;
  Micros dateAt_ = 0;
  Micros vacancyAt_ = kNever;  // when the acceptor is to be told again that the loop is free
};

}  // namespace pentaloop
