// Everything that a server's workers publish, as one log in memory that all its threads and processes share.
//
// Nobody ever waits for anybody, so a thread that is stuck, or a process that is stopped or killed, holds up no
// other. A publisher reserves bytes, fills them, and only then takes the next entry of an index, by one
// compare-and-swap. That gives all messages one order. Old messages are written over, whoever has yet to read them:
// each reader keeps its own position, and is told if it has fallen too far behind.
#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "memory/bytes.h"
#include "sys/mapping.h"
#include "sys/poller.h"

namespace pentaloop {

// Counts the messages that a bus has carried.
using Position = uint64_t;

// Shared memory of Bus::kMemoryBytes, and the ends of a sys::socketPair().
struct BusDescriptors {
  int memory = -1;
  int bell = -1;
  int rope = -1;
};

// One thread's access to the log. The descriptors must outlast it.
class Bus {
 public:
  static constexpr size_t kLogBytes = size_t{32} << 20;
  static constexpr size_t kLogMessages = size_t{1} << 18;
  static constexpr size_t kMaxMessageBytes = kLogBytes / 4;
  static const size_t kMemoryBytes;

  struct Message {
    Bytes topic;
    Bytes data;
    bool text = false;
  };

  explicit Bus(const BusDescriptors& descriptors);

  // Returns the position after it.
  Position publish(const Message& message);
  Position end() const;
  // For a position before end(). Nothing if the message has been written over. It lasts until the next call.
  std::optional<Message> read(Position position);

  // The poller reports the bell with this token. Nobody reads from it: each ring is an edge for every listener.
  int listen(sys::Poller& poller, uint64_t token) const;
  void ignore(sys::Poller& poller) const { poller.remove(descriptors_.bell); }
  // For a reader that has come to `position`. Asks for a ring at the next message. False if there is one already.
  // Call it again after every ring, which may be a late one for a message that has been read.
  bool sleep(Position position);

 private:
  struct Shared;

  Shared& shared() const { return *reinterpret_cast<Shared*>(memory_.data()); }
  bool isKept(uint64_t offset) const;
  void copyIn(uint64_t offset, Bytes bytes);
  void copyOut(uint64_t offset, char* into, size_t size) const;
  Position append(uint64_t offset);
  void wakeReaders();

  const BusDescriptors descriptors_;
  sys::Mapping memory_;
  std::string outgoing_;
  std::string incoming_;
};

}  // namespace pentaloop
