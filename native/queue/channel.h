#pragma once

#include "queue/open_files.h"
#include "queue/record.h"
#include "queue/ring.h"
#include "sys/doorbell.h"
#include "sys/mapping.h"

#include <optional>

namespace pentaloop {

// The memory between one loop and one worker: a ring each way. Whoever ends last frees it.
class Channel {
 public:
  static constexpr size_t kInboundOffset = 0;
  static constexpr size_t kOutboundOffset = Ring::footprint(kRingBytes);

  explicit Channel(bool crossesThreads) : memory_(2 * Ring::footprint(kRingBytes)) {
    if (crossesThreads) bells_.emplace();
  }

  bool crossesThreads() const { return bells_.has_value(); }
  const sys::Mapping& memory() const { return memory_; }

  // `Side` is RingProducer or RingConsumer. Inbound runs to the worker.
  template <typename Side>
  Side inbound() const {
    return Side(memory_.data() + kInboundOffset, kRingBytes);
  }
  template <typename Side>
  Side outbound() const {
    return Side(memory_.data() + kOutboundOffset, kRingBytes);
  }

  OpenFiles& files() { return files_; }

  // Only across threads.
  const sys::Doorbell& workerBell() const { return bells_->worker; }
  const sys::Doorbell& loopBell() const { return bells_->loop; }

 private:
  struct Bells {
    Bells() {}  // NOLINT(modernize-use-equals-default): clang cannot use a nested default constructor here
    sys::Doorbell worker;
    sys::Doorbell loop;
  };

  sys::Mapping memory_;
  std::optional<Bells> bells_;
  OpenFiles files_;
};

}  // namespace pentaloop
