#include "loop/loop.h"

#include <array>

#include "net/inbox.h"

namespace pentaloop {

Loop::Loop(const LoopConfig& config, CounterTable table, Manifest manifest)
    : context_(config, std::move(table)),
      inbox_(config.inbox >= 0 ? sys::Fd::duplicate(config.inbox) : sys::Fd()),
      connections_(context_),
      dispatcher_(context_, connections_),
      listeners_(config.listeners, context_.poller, context_.table.server()),
      websocket_(context_, connections_, dispatcher_, config.bus),
      http_(context_, connections_, dispatcher_, websocket_, inbox_.get()) {
  if (inbox_) sys::require(context_.poller.add(inbox_.get(), sys::kReadable, tokenOf(Source::kInbox, 0)), "poll");
  if (manifest.tcp) protocol_ = &tcp_.emplace(context_, connections_, dispatcher_, manifest);
  if (manifest.tls) protocol_ = &tls_.emplace(context_, connections_, *protocol_);
  if (config.proxyProtocol) proxy_.emplace(context_, connections_, *protocol_, inbox_.get());
  if (config.accessLog) http_.logTo(*config.accessLog);
  reconfigure(std::move(manifest));
}

void Loop::reconfigure(Manifest manifest) {
  http_.setRoutes(std::move(manifest.routes));
  http_.setUpgrades(manifest.websocket);
  dispatcher_.configure(manifest.stages);
  if (tls_) tls_->present(std::move(manifest.tls));
}

void Loop::readClocks() {
  context_.now = sys::now();
  if (context_.now - dateAt_ < 100 * kMillisecond) return;
  dateAt_ = context_.now;
  http_.setTime(std::time(nullptr));
}

// The supervisor's message to stop can come after a client that it has told of the new workers. Its mark cannot, so
// that is looked at between the poller and accepting, and again between accepting and reading.
void Loop::heedReplacement() {
  if (context_.counters.replaced.get() != 0) stop(Mode::kHandingOver);
}

void Loop::poll(Micros deadline) {
  std::array<sys::Event, sys::Poller::kMaxEvents> events;
  const int count = context_.poller.wait(events, deadline == 0 ? 0 : sys::timeoutMs(deadline, context_.now));
  readClocks();
  heedReplacement();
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

void Loop::adopt(sys::Fd fd, const sys::Address& remote) {
  context_.counters.accepted.add();
  connections_.adopt(std::move(fd), remote.peer(), proxy_ ? *proxy_ : *protocol_);
}

void Loop::readInbox() {
  const bool open = readNotes(inbox_.get(), [this](const Letter& letter, sys::Fd fd) {
    if (letter.note == Note::kYield) {
      if (context_.mode == Mode::kServing && occupied_) stop(Mode::kYielding);
      return;
    }
    occupied_ = context_.lockStep;
    if (fd && letter.note != Note::kSocket) {
      context_.counters.accepted.add();
      Connection* connection = connections_.adopt(std::move(fd), letter.peer, *protocol_);
      if (connection && letter.note == Note::kKeptAlive) Http::keepAlive(*connection);
    } else if (fd) {
      const sys::Address remote = sys::Address::remoteOf(fd.get());
      adopt(std::move(fd), remote);
    } else {
      reportExhaustion(context_.table.server(), EMFILE, context_.now);
    }
    context_.counters.received.add();
  });
  if (!open) context_.poller.remove(inbox_.get());
}

// The end is read first, so that what a worker sent before it published is seen, and goes out, before that.
void Loop::collect(Micros deadline) {
  const Position published = websocket_.topics().end();
  dispatcher_.collect();
  websocket_.topics().deliver(published, deadline);
}

void Loop::work() {
  readClocks();
  heedReplacement();
  collect(context_.now + kMillisecond);
  if (tls_) tls_->beginTurn();
  connections_.expireTimers();
  connections_.retryDeferred();
  connections_.serveReady();
  connections_.flushDirty();
  listeners_.update(context_.now);
  if (connections_.size() == 0) {
    if (stopped() && dispatcher_.idle()) dispatcher_.retireAll();
    const int result = occupied_ ? sendNote(inbox_.get(), Note::kFree) : 0;
    occupied_ = result == -EAGAIN || result == -ENOBUFS || result == -ENOMEM;
    if (context_.mode == Mode::kYielding) context_.mode = Mode::kServing;
  }
  dispatcher_.dispatch();
  context_.counters.bufferBytes.set(context_.pool.usedBytes());
}

void Loop::flush() {
  readClocks();
  collect(kNever);
  connections_.flushDirty();
}

Micros Loop::nextDeadline() {
  if (tls_ && tls_->hasWaiting()) return 0;
  if (!websocket_.topics().sleep()) return 0;
  const Micros noteAt = occupied_ && connections_.size() == 0 ? context_.now + kMillisecond : kNever;
  return std::min({connections_.nextDeadline(), listeners_.nextDeadline(), noteAt});
}

void Loop::stop(Mode mode) {
  if (mode <= context_.mode) return;
  readClocks();
  if (mode != Mode::kYielding) {
    listeners_.close();
    if (inbox_) readInbox();
  }
  context_.mode = mode;
  connections_.forEach([this](Connection& connection) { connections_.stop(connection, false); });
}

void Loop::retire(uint32_t block) {
  dispatcher_.retire(block);
  stopResidents(block, false);
}

void Loop::dismiss(uint32_t block) { stopResidents(block, true); }

void Loop::stopResidents(uint32_t block, bool forced) {
  const Worker* worker = dispatcher_.find(block);
  connections_.forEach([&](Connection& connection) {
    if (worker && connection.stateful && connection.worker == worker) connections_.stop(connection, forced);
  });
}

void Loop::abandon() {
  readClocks();
  listeners_.close();
  context_.mode = Mode::kClosing;
  dispatcher_.detachAll();
  connections_.flushDirty();
  connections_.closeAll();
}

}  // namespace pentaloop
