#include "loop/loop.h"

#include <array>

#include "net/inbox.h"

namespace pentaloop {

Loop::Loop(const LoopConfig& config, CounterTable table, Manifest manifest)
    : context_(config, std::move(table)),
      connections_(context_),
      dispatcher_(context_, *this),
      listeners_(config.listeners, context_.poller, context_.table.server()),
      websocket_(context_, connections_, dispatcher_, config.bus),
      tally_(RouteRegistry::of(context_.table), config.block, config.pins),
      placement_(context_, dispatcher_, config.placing) {
  if (context_.inbox)
    sys::require(context_.poller.add(context_.inbox.get(), sys::kReadable, tokenOf(Source::kInbox, 0)), "poll");
  if (config.http2) http_.setHttp2(http2_.emplace(context_, connections_, dispatcher_.jobs(), requests_, replies_));
  tcp_.emplace(context_, connections_, dispatcher_, manifest);
  if (manifest.tcp) protocol_ = &*tcp_;
  if (manifest.tls) protocol_ = &tls_.emplace(context_, connections_, *protocol_);
  if (config.proxyProtocol) proxy_.emplace(context_, connections_, *protocol_);
  if (config.sticky.kind != http::StickyKey::Kind::kNone) requests_.stickBy(config.sticky);
  if (config.accessLog) replies_.logTo(*config.accessLog);
  if (config.files || config.cache) held_.emplace(context_, dispatcher_.jobs(), requests_, replies_);
  if (config.files) held_->add(files_.emplace(context_, *held_, *config.files, config.encodings));
  if (config.cache) held_->add(cache_.emplace(context_, dispatcher_, *held_, *config.cache, config.encodings));
  connections_.onClosed = [this](const Connection& connection) { requests_.sockets().onEnd(connection); };
  reconfigure(std::move(manifest));
}

void Loop::reconfigure(Manifest manifest) {
  requests_.setRoutes(std::move(manifest.routes));
  requests_.setNeeds(manifest.listener);
  tcp_->outlastsClose = manifest.takeOver.outlastsClose;
  if (manifest.waits) connections_.setWaits(manifest.waits->head, manifest.waits->idle);
  http_.setUpgrades(manifest.websocket);
  http_.setTakeOver(manifest.takeOver, *tcp_);
  dispatcher_.configure(manifest.stages);
  if (held_) held_->setGuarded(manifest.guarded);
  if (files_) files_->onReload();
  if (cache_) cache_->onReload();
  if (http2_) http2_->sendAllAway();
  if (tls_) tls_->present(std::move(manifest.tls));
}

void Loop::readClocks() {
  context_.now = sys::now();
  if (context_.now - dateAt_ < 100 * kMillisecond) return;
  dateAt_ = context_.now;
  http_.setTime(std::time(nullptr));
  if (http2_) http2_->setTime(std::time(nullptr));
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
  const bool open = readNotes(context_.inbox.get(), [this](const AcceptorMessage& message, sys::Fd fd) {
    if (message.note == Note::kYield) {
      if (connections_.idleEviction().canYield()) stop(Mode::kYielding);
      return;
    }
    if (message.note == Note::kProbe) return context_.counters.received.add();
    connections_.idleEviction().onArrival();
    if (fd && message.note != Note::kSocket) {
      context_.counters.accepted.add();
      Connection* connection = connections_.adopt(std::move(fd), message.peer, *protocol_);
      if (connection && message.note == Note::kKeptAlive) Http1::keepAlive(*connection);
    } else if (fd) {
      const sys::Address remote = sys::Address::remoteOf(fd.get());
      adopt(std::move(fd), remote);
    } else {
      reportExhaustion(context_.table.server(), EMFILE, context_.now);
    }
    context_.counters.received.add();
  });
  if (!open) context_.poller.remove(context_.inbox.get());
}

void Loop::onGroupRecord(Worker& worker, const Record& record) {
  Connection* connection = connections_.find(record.id);
  if (record.kind() == Kind::kWatch) {
    // A request that the cache makes for no client has no connection to end.
    if (record.id.generation == 0) return;
    const bool lasts = connection && connection->phase != Connection::Phase::kClosed && connection->protocol != &*tcp_;
    requests_.sockets().watch(worker, record.id, lasts ? connection : nullptr);
  } else if (connection && connection->phase < Connection::Phase::kDoomed) {
    connection->protocol->onConnectionRecord(*connection, worker, record);
  } else if (record.has(kWantDrain)) {
    worker.tellDrained(record.as<fields::Output>().token, true);
  }
}

void Loop::onWorkerLost(Worker& worker) {
  requests_.sockets().onWorkerLost(worker);
  connections_.forEach([&](Connection& connection) {
    if (connection.worker != &worker) return;
    connection.stayWith(nullptr);
    if (connection.stateful) connection.protocol->onWorkerLost(connection);
  });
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
  if (held_) held_->work();
  connections_.flushDirty();
  listeners_.update(context_.now);
  vacancyAt_ = connections_.size() == 0 ? connections_.idleEviction().onVacant() : kNever;
  if (connections_.size() == 0 && stopped() && dispatcher_.idle()) dispatcher_.retireAll();
  dispatcher_.dispatch();
  context_.pool.trim(context_.now);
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
  return std::min({connections_.nextDeadline(), listeners_.nextDeadline(), context_.pool.nextTrim(), vacancyAt_,
                   held_ ? held_->nextDeadline() : kNever});
}

void Loop::stop(Mode mode) {
  if (mode <= context_.mode) return;
  readClocks();
  if (mode != Mode::kYielding) {
    listeners_.close();
    dispatcher_.pool().disband();
    if (context_.inbox) readInbox();
  }
  context_.mode = mode;
  connections_.forEach([this](Connection& connection) { connections_.stop(connection, false); });
}

void Loop::retire(uint32_t block) {
  dispatcher_.retire(block);
  if (cache_) cache_->onRetire(block);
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
  if (held_) held_->abandon();
  connections_.flushDirty();
  connections_.closeAll();
}

}  // namespace pentaloop
