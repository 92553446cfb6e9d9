#include "messaging/topics.h"

#include "codec/websocket.h"

namespace pentaloop {
namespace {

// Messages that follow each other in one topic share a write to each subscriber, up to this size.
constexpr size_t kRunBytes = 64 * 1024;
constexpr int kRunMessages = 1024;
// Less than this waits in the connection's own buffer, for what other topics bring in the same turn.
constexpr size_t kDirectFanOutBytes = 4 * 1024;

}  // namespace

bool Topics::start(Position from) {
  try {
    if (!bus_) bus_.emplace(descriptors_);
  } catch (const sys::SystemError&) {
    return false;
  }
  // Never back: a subscriber that has just left, and comes again, has had what lies between.
  position_ = std::max(position_, from);
  return bus_->listen(context_.poller, tokenOf(Source::kBus, 0)) == 0;
}

void Topics::add(Connection& connection, Bytes topic, Position from) {
  if (topics_.empty() && !start(from)) return cutOff_(connection, websocket::kInternalError);
  Topic& entry = *topics_.try_emplace(std::string(topic)).first;
  if (!entry.second.insert(&connection).second) return;
  Subscriber& subscriber = subscribers_[&connection];
  subscriber.topics.insert(&entry);
  replay(connection, topic, subscriber.left == topic ? std::max(from, subscriber.leftAt) : from);
}

// The loop can have gone ahead while the subscription was on its way.
void Topics::replay(Connection& connection, Bytes topic, Position from) {
  for (; from < position_ && connection.open(); from++) {
    const auto message = bus_->read(from);
    if (!message) return cutOff_(connection, websocket::kTryAgainLater);
    if (message->topic != topic) continue;
    frames_.clear();
    encode(*message);
    sendFrames(connection);
  }
}

void Topics::remove(Connection& connection, Bytes topic) {
  const auto entry = topics_.find(topic);
  if (entry == topics_.end() || !entry->second.contains(&connection)) return;
  Subscriber& subscriber = subscribers_[&connection];
  subscriber.topics.erase(&*entry);
  subscriber.left = topic;
  subscriber.leftAt = position_;
  leave(connection, *entry);
}

void Topics::removeAll(Connection& connection) {
  const auto node = subscribers_.extract(&connection);
  if (!node) return;
  for (Topic* topic : node.mapped().topics) leave(connection, *topic);
}

void Topics::leave(Connection& connection, Topic& topic) {
  topic.second.erase(&connection);
  if (topic.second.empty()) topics_.erase(topics_.find(topic.first));
  if (topics_.empty()) bus_->ignore(context_.poller);
}

void Topics::catchUp(Position until, Micros deadline) {
  while (position_ < until && !topics_.empty()) {
    if (const Topic* topic = gather(until)) {
      for (Connection* connection : topic->second) sendFrames(*connection);
    }
    // Not sooner, as it closes connections, which changes the tables.
    connections_.relieve();
    if (sys::now() >= deadline) return;
  }
}

// Encodes the next messages for as long as they belong to one topic, and returns that.
const Topics::Topic* Topics::gather(Position until) {
  const Topic* topic = nullptr;
  frames_.clear();
  for (int count = 0; count < kRunMessages && position_ < until && frames_.size() < kRunBytes; count++, position_++) {
    const auto message = bus_->read(position_);
    if (!message && topic) break;
    if (!message) {
      // There is no telling whose it was.
      for (const auto& [connection, subscriber] : subscribers_) {
        if (!subscriber.topics.empty()) cutOff_(*connection, websocket::kTryAgainLater);
      }
      position_ = bus_->end();
      break;
    }
    const auto found = topics_.find(message->topic);
    if (found == topics_.end()) continue;
    if (topic && topic != &*found) break;
    topic = &*found;
    encode(*message);
  }
  return topic;
}

void Topics::encode(const Bus::Message& message) {
  const websocket::FrameHead head(message.text ? websocket::Opcode::kText : websocket::Opcode::kBinary,
                                  message.data.size());
  frames_.append(head.bytes()).append(message.data);
}

void Topics::sendFrames(Connection& connection) {
  if (!connection.open()) return;
  const size_t waiting = connection.output.size;
  const size_t budget = context_.limits.memoryBytes;
  // Many slow subscribers together must not take the buffers that the others need.
  if (waiting > Connections::kHighWaterBytes && context_.pool.freeBytes() < budget / 4) {
    context_.counters.refusals.add();
    return connections_.drop(connection, -ENOBUFS);
  }
  if (connection.blocked && waiting > context_.limits.subscriberBytes) {
    context_.counters.refusals.add();
    return cutOff_(connection, websocket::kPolicyViolation);
  }
  const bool direct = waiting + frames_.size() >= kDirectFanOutBytes || context_.pool.usedBytes() > budget / 4;
  direct ? connections_.flush(connection, frames_) : connections_.write(connection, frames_);
}

}  // namespace pentaloop
