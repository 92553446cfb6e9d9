// One event loop: a poller, its connections and its workers. It has no thread of its own. Either a LoopThread
// runs it, or the binding does, between the turns of a worker's JavaScript.
#pragma once

#include <optional>

#include "http/cache/cache.h"
#include "http/files/static_files.h"
#include "http/http1/http1.h"
#include "http/http2/http2.h"
#include "messaging/tcp.h"
#include "messaging/websocket.h"
#include "net/listeners.h"
#include "net/proxy.h"
#include "net/tls_handshake.h"

namespace pentaloop {

class Loop final : Dispatcher::Groups {
 public:
  Loop(const LoopConfig& config, CounterTable table, Manifest manifest);
  // What watches a held request's reply belongs to the cache, which goes first.
  ~Loop() override {
    if (held_) held_->forgetAll();
  }

  void reconfigure(Manifest manifest);
  Dispatcher& dispatcher() { return dispatcher_; }
  sys::Poller& poller() { return context_.poller; }

  // Takes the poller's events, waiting for them until `deadline`.
  void poll(Micros deadline);
  // Does all that can be done without waiting, in bounded time.
  void work();
  // Only sends what the workers have written.
  void flush();
  // When work() is due, apart from events and the workers.
  Micros nextDeadline();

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

  void readClocks();
  void heedReplacement();
  void onEvent(const sys::Event& event);
  void adopt(sys::Fd fd, const sys::Address& remote);
  void readInbox();
  void collect(Micros deadline);
  void stopResidents(uint32_t block, bool forced);
  bool stopped() const { return context_.mode >= Mode::kHandingOver; }

  Context context_;
  Connections connections_;
  Dispatcher dispatcher_;
  Listeners listeners_;
  WebSocket websocket_;
  RouteTally tally_;
  Placement placement_;
  Replies replies_{context_, tally_};
  Requests requests_{context_, connections_, dispatcher_, replies_, tally_, placement_};
  Http1 http_{context_, connections_, dispatcher_.jobs(), requests_, replies_, websocket_};
  std::optional<HeldRequests> held_;
  std::optional<StaticFiles> files_;
  std::optional<Cache> cache_;
  std::optional<Http2> http2_;
  std::optional<Tcp> tcp_;
  std::optional<TlsHandshake> tls_;
  Protocol* protocol_ = &http_;  // of new connections
  std::optional<Proxy> proxy_;   // comes before that
  Micros dateAt_ = 0;
  Micros vacancyAt_ = kNever;  // when the acceptor is to be told again that the loop is free
};

}  // namespace pentaloop
