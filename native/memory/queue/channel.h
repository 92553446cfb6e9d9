#pragma once

#include "memory/queue/record.h"
#include "memory/queue/ring.h"
#include "sys/doorbell.h"
#include "sys/mapping.h"

#include <optional>

namespace pentaloop {

// The descriptors from which a loop or a worker, in any thread or process, opens its end of a channel.
struct ChannelEnd {
  int memory = -1;
  int bell = -1;  // its own
  int rope = -1;  // of the other end's bell
};

// What lies between one loop and one worker: a ring each way.
class Channel {
 public:
  enum class Side : uint8_t { kLoop, kWorker };

  static constexpr size_t kInboundOffset = 0;
  static constexpr size_t kOutboundOffset = Ring::footprint(kRingBytes);
  static constexpr size_t kMemoryBytes = 2 * Ring::footprint(kRingBytes);

  // Both ends in one object.
  explicit Channel(bool crossesThreads) : memory_(kMemoryBytes) {
    if (crossesThreads) bells_.emplace();
  }

  // One end. It keeps duplicates of the descriptors.
  Channel(Side side, const ChannelEnd& end) : memory_(sys::Mapping::ofShared(end.memory)) {
    sys::Doorbell own(sys::Fd::duplicate(end.bell), {});
    sys::Doorbell other({}, sys::Fd::duplicate(end.rope));
    if (side == Side::kLoop) std::swap(own, other);
    bells_.emplace(std::move(own), std::move(other));
  }

  bool crossesThreads() const { return bells_.has_value(); }
  const sys::Mapping& memory() const { return memory_; }

  // `Role` is RingProducer or RingConsumer. Inbound runs to the worker.
  template <typename Role>
  Role inbound() const {
    return Role(memory_.data() + kInboundOffset, kRingBytes, sizeof(Record));
  }
  template <typename Role>
  Role outbound() const {
    return Role(memory_.data() + kOutboundOffset, kRingBytes, sizeof(Record));
  }

  // A worker on the loop's thread lends it a large body for the time of one flush, which saves copying that twice.
  // An Offer leaves here what was not sent.
  Bytes lent;

  // Only across threads.
  const sys::Doorbell& workerBell() const { return bells_->worker; }
  const sys::Doorbell& loopBell() const { return bells_->loop; }

 private:
  struct Bells {
    Bells() {}  // NOLINT(modernize-use-equals-default): clang cannot use a nested default constructor here
    Bells(sys::Doorbell worker, sys::Doorbell loop) : worker(std::move(worker)), loop(std::move(loop)) {}
    sys::Doorbell worker;
    sys::Doorbell loop;
  };

  sys::Mapping memory_;
  std::optional<Bells> bells_;
};

// A new channel, as a supervisor holds it until both ends have been opened.
class ChannelDescriptors {
 public:
  ChannelEnd loopEnd() const { return {memory_.get(), loopBell_.fd(), workerBell_.rope()}; }
  ChannelEnd workerEnd() const { return {memory_.get(), workerBell_.fd(), loopBell_.rope()}; }

 private:
  sys::Fd memory_ = sys::createSharedMemory(Channel::kMemoryBytes);
  sys::Doorbell loopBell_;
  sys::Doorbell workerBell_;
};

}  // namespace pentaloop
