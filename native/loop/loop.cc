#include "loop/loop.h"

#include <array>

#include "sys/doorbell.h"

namespace pentaloop {

Loop::Loop(const LoopConfig& config, CounterTable table, uint32_t inboxBlock)
    : context_(config, std::move(table)),
      connections_(context_),
      listeners_(config.listeners, context_.poller, context_.table.server()),
      inboxCounters_(context_.table[inboxBlock]) {
  if (context_.inbox)
    sys::require(context_.poller.add(context_.inbox.get(), sys::kReadable, tokenOf(Source::kInbox, 0)), "poll");
}

void Loop::speak(Protocol& protocol, bool proxied, bool secure) {
  protocol_ = secure ? &tls_.emplace(context_, connections_, protocol) : &protocol;
  if (proxied) proxy_.emplace(context_, connections_, *protocol_);
}

void Loop::poll(Micros deadline) {
  std::array<sys::Event, sys::Poller::kMaxEvents> events;
  const int count = context_.poller.wait(events, deadline == 0 ? 0 : sys::timeoutMs(deadline, context_.now));
  context_.now = sys::now();
  onPolled();
  for (int i = 0; i < count; i++) onEvent(events[i]);
}

void Loop::onEvent(const sys::Event& event) {
  const Id id{static_cast<uint32_t>(event.token), static_cast<uint32_t>(event.token >> 32)};
  if (id.generation != 0) return connections_.onEvent(id, event.ready);
  const int number = static_cast<int>(id.slot >> 2);
  switch (static_cast<Source>(id.slot & 3)) {
    case Source::kListener:
      return listeners_.accept(number, context_.now, [this](sys::Fd fd, const sys::Address& remote) {
        adopt(std::move(fd), remote);
        return true;
      });
    case Source::kInbox:
      return readInbox();
    case Source::kBell:
      return sys::Doorbell::clear(number);
    case Source::kBus:
      return;
  }
}

void Loop::adopt(sys::Fd fd, const AcceptorMessage& message) {
  context_.counters.accepted.add();
  // One that another loop has served is past its PROXY header.
  Protocol& protocol = proxy_ && message.note == Note::kSocket ? *proxy_ : *protocol_;
  if (Connection* connection = connections_.adopt(std::move(fd), message.peer, protocol))
    onAdopted(*connection, message.note);
}

void Loop::readInbox() {
  if (!context_.inbox) return;
  const bool open = readNotes(context_.inbox.get(), [this](AcceptorMessage message, sys::Fd fd) {
    if (message.note == Note::kYield) return onYield();
    if (message.note == Note::kProbe) return inboxCounters_.received.add();
    connections_.idleEviction().onArrival();
    if (fd) {
      if (message.note == Note::kSocket) message.peer = sys::Address::remoteOf(fd.get()).peer();
      adopt(std::move(fd), message);
    } else {
      reportExhaustion(context_.table.server(), EMFILE, context_.now);
    }
    inboxCounters_.received.add();
  });
  if (!open) closeInbox();
}

void Loop::closeInbox() {
  if (context_.inbox) context_.poller.remove(context_.inbox.get());
  context_.inbox.reset();
}

void Loop::work() {
  if (tls_) tls_->beginTurn();
  connections_.expireTimers();
  connections_.retryDeferred();
  connections_.serveReady();
  onServed();
  connections_.flushDirty();
  listeners_.update(context_.now, accepting_);
}

Micros Loop::nextDeadline() {
  if (tls_ && tls_->hasWaiting()) return 0;
  return std::min(connections_.nextDeadline(), listeners_.nextDeadline());
}

}  // namespace pentaloop
