#include "run/direct_loop.h"

namespace pentaloop::run {

DirectLoop::DirectLoop(const LoopConfig& config, CounterTable table, uint32_t inboxBlock, bool secure,
                       Passthrough::Owner& owner)
    : Loop(config, std::move(table), inboxBlock), passthrough_(connections_, owner, ledger_) {
  speak(passthrough_, false, secure);
  if (tls_) {
    tls_->resetsOnTimeout = false;
    tls_->onFailed = [this](Connection& connection) { passthrough_.onClose(connection); };
  }
  setAccepting(true);
  if (!ledger_ || !context_.inbox) return;
  enteredInbox_ = sys::Fd::duplicate(config.inbox);
  if (!ledger_->add(enteredInbox_.get(), Standing::kInbox)) enteredInbox_.reset();
  ledger_->flush();
}

void DirectLoop::stopListening() {
  listeners_.close();
  closeInbox();
  if (enteredInbox_) ledger_->remove(enteredInbox_.get());
  enteredInbox_.reset();
  stopped_ = true;
}

void DirectLoop::take(sys::Fd socket) {
  if (context_.inbox && passBack(context_.inbox.get(), inboxCounters_, Note::kSocket, socket.get()) == 0) return;
  context_.now = sys::now();
  const sys::Address remote = sys::Address::remoteOf(socket.get());
  adopt(std::move(socket), remote);
  if (ledger_) ledger_->flush();
}

void DirectLoop::onAdopted(Connection& connection, Note) {
  adopted_.push_back(&connection);
  showLoad();
}

void DirectLoop::work() {
  for (Connection* connection : std::exchange(adopted_, {})) passthrough_.onAccept(*connection);
  Loop::work();
  showLoad();
  const auto used = static_cast<double>(context_.pool.usedBytes());
  context_.counters.bufferBytes.add(used - std::exchange(bufferBytes_, used));
}

}  // namespace pentaloop::run
