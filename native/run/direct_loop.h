// The loop of one server under plain `pentaloop run`. It has no dispatcher, since it runs no handler: its protocol is
// raw bytes, which go to the program's own node:http.
#pragma once

#include "loop/loop.h"
#include "run/passthrough.h"

namespace pentaloop::run {

class DirectLoop final : public Loop {
 public:
  DirectLoop(const LoopConfig& config, CounterTable table, uint32_t inboxBlock, bool secure, Passthrough::Owner& owner);
  ~DirectLoop() override { connections_.closeAll(); }

  Passthrough& passthrough() { return passthrough_; }
  void work() override;
  void setAccepting(bool on) { listeners_.update(context_.now, accepting_ = on); }
  void stopListening();
  // It no longer listens, and its last connection has closed.
  bool finished() const { return stopped_ && connections_.size() == 0; }
  // A connection that another process has accepted. It goes by way of the acceptor, if there is one.
  void take(sys::Fd socket);

 private:
  void onAdopted(Connection& connection, Note) override;
  void onServed() override { passthrough_.noteReading(0); }
  void showLoad() {
    if (context_.inbox) inboxCounters_.connections.set(connections_.size());
  }

  Ledger* const ledger_ = Ledger::get();
  Passthrough passthrough_;
  sys::Fd enteredInbox_;              // while it is in the ledger
  std::vector<Connection*> adopted_;  // the program hears of them in work(), outside any call from JavaScript
  double bufferBytes_ = 0;            // its share of the gauge, which the loops of one copy add up in
  bool stopped_ = false;
};

}  // namespace pentaloop::run
