// What JavaScript is to a loop, in C++: a worker's end of a channel, and a supervisor's settings.
#pragma once

#include <optional>
#include <string>

#include "loop/dispatch_loop.h"

namespace stand_in {

using namespace pentaloop;

inline constexpr uint32_t kLoopBlock = 1;
inline constexpr uint32_t kStageBlock = 2;  // and the next
inline constexpr uint32_t kFirstWorkerBlock = 4;
inline constexpr uint32_t kBlocks = 64;

inline CounterTable counterTable() {
  CounterTable table{sys::Mapping(RouteRegistry::tableBytes())};
  table.server().blocks.set(kLoopBlock + 1);
  return table;
}

inline LoopConfig loopConfig() {
  LoopConfig config;
  config.block = kLoopBlock;
  config.limits = {.headerBytes = 4096,
                   .bodyBytes = 1 << 20,
                   .frameBytes = 1 << 20,
                   .connections = 64,
                   .memoryBytes = 64 << 20,
                   .queue = 1024,
                   .inFlight = 1024};
  return config;
}

struct Delivery {
  Record record;
  std::string payload;

  // Of a Request.
  RequestIndex index() const { return *reinterpret_cast<const RequestIndex*>(payload.data()); }
  Bytes message() const { return Bytes(payload).substr(index().headAt); }
  Bytes body() const { return Bytes(payload).substr(record.as<fields::Request>().bodyAt); }
  Bytes target() const { return Bytes(payload).substr(index().targetAt, index().targetEnd - index().targetAt); }
};

// Follows lib/bridge/inbound.ts and outbound.ts, step for step.
class WorkerEnd {
 public:
  explicit WorkerEnd(bool crossesThreads = true)
      : channel(std::make_shared<Channel>(crossesThreads)), inbound(channel->inbound<RingConsumer>()) {}

  // Claims the next record. Nothing if there is none, or if the loop holds it.
  std::optional<Delivery> next() {
    while (!inbound.empty()) {
      const uint32_t position = inbound.recordAt(inbound.control().head.load());
      Record& record = *reinterpret_cast<Record*>(inbound.at(position));
      Claim claim = Claim::kQueued;
      record.claim().compare_exchange_strong(claim, Claim::kStarted);
      if (claim == Claim::kHeld) break;
      std::optional<Delivery> delivery;
      if (claim != Claim::kTakenBack) {
        delivery = {record.withoutClaim(), std::string(record.payload())};
      }
      inbound.control().head.store(inbound.after(position));
      if (delivery) return delivery;
    }
    return std::nullopt;
  }

  // False if the ring is full. The loop then rings once it has made room.
  bool trySend(Record record, Bytes payload = {}) {
    const auto ring = channel->outbound<RingProducer>();
    record.size = sizeof record + payload.size();
    uint32_t tail = ring.control().tail.load();
    const uint32_t skipped = padded(record.size) > ring.untilEnd(tail) ? ring.untilEnd(tail) : 0;
    const auto fits = [&] { return tail - ring.control().head.load() + skipped + padded(record.size) <= kRingBytes; };
    if (!fits()) {
      ring.control().producerWaiting.store(1);
      wakeLoop();
      if (!fits()) return false;
    }
    if (skipped > 0) std::memcpy(ring.at(tail), &kWrapMark, sizeof kWrapMark);
    tail += skipped;
    std::memcpy(ring.at(tail), &record, sizeof record);
    payload.copy(reinterpret_cast<char*>(ring.at(tail)) + sizeof record, payload.size());
    ring.control().tail.store(tail + padded(record.size));
    if (inbound.empty()) wakeLoop();
    return true;
  }

  // As a RemotePort does before its thread sleeps.
  bool maySleep() {
    if (!channel->outbound<RingConsumer>().empty() || inbound.takeWaitingProducer()) wakeLoop();
    return inbound.empty() && inbound.sleep();
  }

  const std::shared_ptr<Channel> channel;
  RingConsumer inbound;

 private:
  void wakeLoop() const {
    if (!channel->crossesThreads()) return;
    if (channel->outbound<RingProducer>().takeSleepingConsumer()) channel->loopBell().ring();
  }
};

// A whole reply, which ends the job.
inline Record replyTo(Id job) { return Record::of(Kind::kReply, job, fields::Reply{200}).with(kLast).with(kDone); }

}  // namespace stand_in
