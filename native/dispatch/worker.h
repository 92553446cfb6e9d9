#pragma once

#include <memory>
#include <unordered_map>

#include "core/context.h"
#include "dispatch/mailbox.h"

namespace pentaloop {

class Destination;

// A worker as its loop sees it. The number of its block of counters is also its name.
struct Worker {
  // How long a job waits for a worker that shows no progress.
  static constexpr Micros kPatience = kMillisecond;

  Worker(Context& context, uint32_t block, Destination& destination, std::shared_ptr<Channel> shared)
      : context(context),
        block(block),
        destination(destination),
        channel(std::move(shared)),
        counters(context.table[block]),
        mailbox(*channel, context.pool),
        replies(channel->outbound<RingConsumer>()),
        progressAt(context.now) {}
  Worker(const Worker&) = delete;
  ~Worker() { dropParts(); }

  // False if there is no memory for the payload. Without one it cannot fail.
  bool notify(const Record& record, Bytes payload = {}) {
    if (mailbox.tryPost(record, payload)) return true;
    Chain chain;
    if (!context.hold(chain, payload)) return false;
    mailbox.post(record, chain);
    return true;
  }
  void tellDrained(uint32_t token, bool closed) { notify(Record::of(Kind::kDrain, {}, fields::Drain{token, closed})); }

  // One on the loop's own thread is not, or the loop could not ask.
  bool isStuck() const {
    return channel->crossesThreads() && context.now - progressAt >= longestWait(context.timeouts);
  }

  void addPart(Bytes bytes) {
    if (partsLost || context.hold(parts, bytes)) return;
    dropParts();
    partsLost = true;
  }
  void dropParts() {
    context.pool.clear(parts);
    partsLost = false;
  }

  Context& context;
  const uint32_t block;
  Destination& destination;
  const std::shared_ptr<Channel> channel;
  Counters& counters;
  Mailbox mailbox;
  RingConsumer replies;

  uint32_t queued = 0;     // jobs that it has not claimed
  uint32_t running = 0;    // jobs that it has
  uint32_t residents = 0;  // stateful groups

  bool retiring = false;  // gets only what must go to it
  bool retired = false;   // has been told that nothing more will come

  // As of the last look, which is good enough to choose by.
  bool asleep = false;
  bool late = false;  // awake, and has shown no progress for a while
  Micros lookedAt = 0;
  Micros progressAt;
  Micros queuedSince = 0;

  std::unordered_map<uint32_t, Id> cancellable;  // its calls that are, by token

  Chain parts;  // of the next payload from it
  bool partsLost = false;
};

}  // namespace pentaloop
