// The loop of one server under `pentaloop run`: its connections, from a listener or from the acceptor. It has no
// dispatcher, since it runs no handler. The bytes go to the program's own node:http, here or in another copy.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "net/listeners.h"
#include "net/tls_handshake.h"

namespace pentaloop::run {

// A protocol that also hears of a connection which is still in its TLS handshake.
class Carrier : public Protocol {
 public:
  // For a plain connection this follows onOpen(). onClose() comes even if onOpen() never has.
  virtual void onAccept(Connection&) {}
  // Each connection that was ready has had its read.
  virtual void onServed() {}
};

class SocketLoop {
 public:
  SocketLoop(CounterTable table, uint32_t block, Micros handshakeTimeout);

  Context& context() { return context_; }
  Connections& connections() { return connections_; }

  // `fd` is listening, and is duplicated. `credentials` is null for a plain server.
  void listen(int fd, Carrier& carrier, std::shared_ptr<const tls::Context> credentials);
  // The same for the acceptor's connections. It reads from `shown` how many this loop has.
  void receive(int inbox, Counters& shown, Carrier& carrier, std::shared_ptr<const tls::Context> credentials);
  void present(std::shared_ptr<const tls::Context> credentials) { tls_->present(std::move(credentials)); }
  void stopListening();
  // While it does not, connections wait in the listener's backlog.
  void setAccepting(bool on);
  // A connection that another process has accepted. It goes by way of the acceptor, if there is one.
  void take(sys::Fd socket);

  using Events = std::array<sys::Event, sys::Poller::kMaxEvents>;
  // Waits for the poller until `deadline`, and touches nothing else.
  std::span<const sys::Event> wait(Events& events, Micros deadline);
  // Does all that can be done without waiting, in bounded time.
  void turn(std::span<const sys::Event> events);
  void turn() {
    Events events;
    turn(wait(events, 0));
  }
  Micros nextDeadline() const;

 private:
  void open(const std::vector<int>& listeners, Carrier& carrier, std::shared_ptr<const tls::Context> credentials);
  Connection* adopt(sys::Fd socket, const sys::Address& remote);
  void accept(int fd);
  void readInbox();
  void work();

  Context context_;
  Connections connections_;
  Carrier* carrier_ = nullptr;
  std::optional<Listeners> listeners_;
  bool accepting_ = true;
  std::vector<Connection*> taken_;  // the carrier hears of them in the next turn, outside any call from JavaScript
  sys::Fd inbox_;
  Counters* shown_ = nullptr;  // while there is an inbox
  std::optional<TlsHandshake> tls_;
  double bufferBytes_ = 0;  // its share of the gauge, which the loops of one copy add up in
};

// Sends a FIN behind the output, which must have gone, and goes on reading.
void endOutput(SocketLoop& loop, Connection& connection);

}  // namespace pentaloop::run
