#pragma once

#include <memory>

#include "core/counters.h"
#include "dispatch/mailbox.h"
#include "sys/clock.h"

namespace pentaloop {

// A worker as its loop sees it. The number of its block of counters is also its name.
struct Worker {
  Worker(uint32_t block, uint16_t stage, std::shared_ptr<Channel> shared, Counters& counters, Pool& pool)
      : block(block),
        stage(stage),
        channel(std::move(shared)),
        counters(counters),
        mailbox(*channel, pool),
        replies(channel->outbound<RingConsumer>()) {}

  const uint32_t block;
  const uint16_t stage;
  const std::shared_ptr<Channel> channel;
  Counters& counters;
  Mailbox mailbox;
  RingConsumer replies;

  uint32_t queued = 0;     // jobs that it has not claimed
  uint32_t running = 0;    // jobs that it has
  uint32_t residents = 0;  // stateful connections

  bool retiring = false;  // gets only what must go to it
  bool retired = false;   // has been told that nothing more will come

  // As of the last look, which is good enough to choose by.
  bool asleep = false;
  bool late = false;  // awake, and has shown no progress for a while
  Micros lookedAt = 0;
  Micros progressAt = 0;
  Micros queuedSince = 0;

  Chain parts;  // of the next payload from it
  bool partsLost = false;
};

}  // namespace pentaloop
