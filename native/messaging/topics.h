#pragma once

#include <functional>
#include <unordered_map>
#include <unordered_set>

#include "memory/queue/bus.h"
#include "net/connections.h"

namespace pentaloop {

// Brings what is published to one loop's WebSockets. It looks at the bus only while one of them is subscribed.
class Topics {
 public:
  // Closes a subscriber that has to miss a message, with that code. It stays subscribed until removeAll().
  using CutOff = std::function<void(Connection&, uint16_t code)>;

  Topics(Context& context, Connections& connections, const BusDescriptors& descriptors, CutOff cutOff)
      : context_(context), connections_(connections), descriptors_(descriptors), cutOff_(std::move(cutOff)) {}

  // The connection gets the topic's messages from `from` on. Call deliver(from) first.
  void add(Connection& connection, Bytes topic, Position from);
  void remove(Connection& connection, Bytes topic);
  void removeAll(Connection& connection);

  // How far there is something to deliver.
  Position end() const { return topics_.empty() ? 0 : bus_->end(); }
  // Sends out the messages before `until`, and stops early at `deadline`.
  void deliver(Position until, Micros deadline = kNever) {
    if (until > position_ && !topics_.empty()) catchUp(until, deadline);
  }
  // Asks for a poller event at the next message. False if there is one already.
  bool sleep() { return topics_.empty() || bus_->sleep(position_); }

 private:
  struct Hash : std::hash<Bytes> {
    using is_transparent = void;
  };
  using Table = std::unordered_map<std::string, std::unordered_set<Connection*>, Hash, std::equal_to<>>;
  using Topic = Table::value_type;

  struct Subscriber {
    std::unordered_set<Topic*> topics;
    // The topic that it has left last, and how far it had been given that.
    std::string left;
    Position leftAt = 0;
  };

  bool start(Position from);
  void leave(Connection& connection, Topic& topic);
  void catchUp(Position until, Micros deadline);
  const Topic* gather(Position until);
  void replay(Connection& connection, Bytes topic, Position from);
  void encode(const Bus::Message& message);
  void sendFrames(Connection& connection);

  Context& context_;
  Connections& connections_;
  const BusDescriptors descriptors_;
  const CutOff cutOff_;
  std::optional<Bus> bus_;
  Position position_ = 0;
  Table topics_;
  std::unordered_map<Connection*, Subscriber> subscribers_;
  std::string frames_;  // on their way to every subscriber of one topic
};

}  // namespace pentaloop
