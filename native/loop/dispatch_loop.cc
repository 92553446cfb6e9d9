#include "loop/dispatch_loop.h"

namespace pentaloop {

DispatchLoop::DispatchLoop(const LoopConfig& config, CounterTable table, Manifest manifest)
    : Loop(config, std::move(table), config.block),
      dispatcher_(context_, *this),
      websocket_(context_, connections_, dispatcher_, config.bus),
      tally_(RouteRegistry::of(context_.table), config.block, config.pins),
      placement_(context_, dispatcher_, config.placing),
      files_(context_, held_, config.compress) {
  if (config.http2) http_.setHttp2(http2_.emplace(context_, connections_, dispatcher_.jobs(), requests_, replies_));
  tcp_.emplace(context_, connections_, dispatcher_, manifest);
  speak(manifest.tcp ? static_cast<Protocol&>(*tcp_) : http_, config.proxyProtocol, manifest.tls != nullptr);
  if (config.sticky.kind != http::StickyKey::Kind::kNone) requests_.stickBy(config.sticky);
  if (config.accessLog) replies_.logTo(*config.accessLog);
  if (config.files) held_.add(static_.emplace(files_, *config.files));
  if (config.cache) held_.add(cache_.emplace(context_, dispatcher_, held_, *config.cache, config.compress.encodings));
  connections_.onClosed = [this](const Connection& connection) { requests_.sockets().onEnd(connection); };
  // A connection that came and went before the first worker would be announced to nobody.
  accepting_ = !manifest.listener.hearsConnections;
  reconfigure(std::move(manifest));
}

void DispatchLoop::reconfigure(Manifest manifest) {
  requests_.setRoutes(std::move(manifest.routes));
  requests_.setNeeds(manifest.listener);
  tcp_->outlastsClose = manifest.takeOver.outlastsClose;
  if (manifest.waits) connections_.setWaits(manifest.waits->head, manifest.waits->idle);
  http_.setUpgrades(manifest.websocket);
  http_.setTakeOver(manifest.takeOver, *tcp_);
  dispatcher_.configure(manifest.stages);
  held_.setGuarded(manifest.guarded);
  files_.known().distrustAll();
  if (cache_) cache_->onReload();
  if (http2_) http2_->sendAllAway();
  present(std::move(manifest.tls));
}

void DispatchLoop::readClocks() {
  context_.now = sys::now();
  updateDate();
}

void DispatchLoop::updateDate() {
  if (context_.now - dateAt_ < 100 * kMillisecond) return;
  dateAt_ = context_.now;
  http_.setTime(std::time(nullptr));
  if (http2_) http2_->setTime(std::time(nullptr));
}

// The supervisor's message to stop can come after a client that it has told of the new workers. Its mark cannot, so
// that is looked at between the poller and accepting, and again between accepting and reading.
void DispatchLoop::heedReplacement() {
  if (context_.counters.replaced.get() != 0) stop(Mode::kHandingOver);
}

void DispatchLoop::onPolled() {
  updateDate();
  heedReplacement();
}

void DispatchLoop::onAdopted(Connection& connection, Note note) {
  if (note == Note::kKeptAlive) Http1::keepAlive(connection);
}

void DispatchLoop::onYield() {
  if (connections_.idleEviction().canYield()) stop(Mode::kYielding);
}

void DispatchLoop::onServed() {
  files_.known().work();
  held_.work();
}

void DispatchLoop::onGroupRecord(Worker& worker, const Record& record) {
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

void DispatchLoop::onWorkerLost(Worker& worker) {
  requests_.sockets().onWorkerLost(worker);
  connections_.forEach([&](Connection& connection) {
    if (connection.worker != &worker) return;
    connection.stayWith(nullptr);
    if (connection.stateful) connection.protocol->onWorkerLost(connection);
  });
}

// The end is read first, so that what a worker sent before it published is seen, and goes out, before that.
void DispatchLoop::collect(Micros deadline) {
  const Position published = websocket_.topics().end();
  dispatcher_.collect();
  websocket_.topics().deliver(published, deadline);
}

void DispatchLoop::work() {
  readClocks();
  heedReplacement();
  collect(context_.now + kMillisecond);
  accepting_ = accepting_ || !dispatcher_.front().workers.empty();
  Loop::work();
  vacancyAt_ = connections_.size() == 0 ? connections_.idleEviction().onVacant() : kNever;
  if (connections_.size() == 0 && stopped() && dispatcher_.idle()) dispatcher_.retireAll();
  dispatcher_.dispatch();
  context_.pool.trim(context_.now);
  context_.counters.bufferBytes.set(context_.pool.usedBytes());
}

void DispatchLoop::flush() {
  readClocks();
  collect(kNever);
  connections_.flushDirty();
}

Micros DispatchLoop::nextDeadline() {
  if (!websocket_.topics().sleep()) return 0;
  return std::min({Loop::nextDeadline(), context_.pool.nextTrim(), vacancyAt_, held_.nextDeadline(),
                   files_.known().nextDeadline()});
}

void DispatchLoop::stop(Mode mode) {
  if (mode <= context_.mode) return;
  readClocks();
  if (mode != Mode::kYielding) {
    listeners_.close();
    dispatcher_.pool().disband();
    readInbox();
  }
  context_.mode = mode;
  connections_.forEach([this](Connection& connection) { connections_.stop(connection, false); });
}

void DispatchLoop::retire(uint32_t block) {
  dispatcher_.retire(block);
  if (cache_) cache_->onRetire(block);
  stopResidents(block, false);
}

void DispatchLoop::dismiss(uint32_t block) { stopResidents(block, true); }

void DispatchLoop::stopResidents(uint32_t block, bool forced) {
  const Worker* worker = dispatcher_.find(block);
  connections_.forEach([&](Connection& connection) {
    if (worker && connection.stateful && connection.worker == worker) connections_.stop(connection, forced);
  });
}

void DispatchLoop::abandon() {
  readClocks();
  listeners_.close();
  context_.mode = Mode::kClosing;
  dispatcher_.detachAll();
  held_.abandon();
  connections_.flushDirty();
  connections_.closeAll();
}

}  // namespace pentaloop
