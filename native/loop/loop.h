// One event loop: a poller, its listeners and its connections, whichever protocol they speak. It has no thread of its
// own. Either a LoopThread runs it, or the binding does, between the turns of a thread's JavaScript.
#pragma once

#include <optional>

#include "net/inbox.h"
#include "net/listeners.h"
#include "net/proxy.h"
#include "net/tls_handshake.h"

namespace pentaloop {

class Loop {
 public:
  virtual ~Loop() = default;

  sys::Poller& poller() { return context_.poller; }
  // For TLS handshakes that begin from now on.
  void present(std::shared_ptr<const tls::Context> credentials) {
    if (tls_) tls_->present(std::move(credentials));
  }

  // Takes the poller's events, waiting for them until `deadline`.
  void poll(Micros deadline);
  // Does all that can be done without waiting, in bounded time.
  virtual void work();
  // When work() is due, apart from events and workers.
  virtual Micros nextDeadline();

 protected:
  // The acceptor, if there is one, knows this loop by the block of counters `inboxBlock`.
  Loop(const LoopConfig& config, CounterTable table, uint32_t inboxBlock);

  // New connections speak `protocol`, after a PROXY header and a TLS handshake if those are asked for.
  void speak(Protocol& protocol, bool proxied, bool secure);
  void adopt(sys::Fd fd, const sys::Address& remote) { adopt(std::move(fd), {Note::kSocket, remote.peer()}); }
  void readInbox();
  void closeInbox();

  // The poller has returned, and nothing has been accepted yet.
  virtual void onPolled() {}
  virtual void onAdopted(Connection& connection, Note note) = 0;
  // Others are waiting for this lock-step loop.
  virtual void onYield() {}
  // Each connection that was ready has had its read. Their output is sent next.
  virtual void onServed() = 0;

  Context context_;
  Connections connections_;
  Listeners listeners_;
  Counters& inboxCounters_;
  std::optional<TlsHandshake> tls_;
  bool accepting_ = true;  // while it is not, connections wait in the listeners' backlog

 private:
  void onEvent(const sys::Event& event);
  void adopt(sys::Fd fd, const AcceptorMessage& message);

  Protocol* protocol_ = nullptr;  // of new connections
  std::optional<Proxy> proxy_;    // comes before that
};

}  // namespace pentaloop
