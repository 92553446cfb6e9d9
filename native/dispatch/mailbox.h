#pragma once

#include <algorithm>
#include <deque>

#include "memory/pool.h"
#include "memory/queue/channel.h"

namespace pentaloop {

// The loop's end of the ring to a worker. What does not fit waits in order behind the ring, so a full ring
// loses nothing. That backlog is bounded, since new work is admitted to it only while memory is plentiful.
class Mailbox {
 public:
  struct Pending {
    Record record;
    Chain payload;
  };

  Mailbox(const Channel& channel, Pool& pool) : ring_(channel.inbound<RingProducer>()), pool_(pool) {}
  Mailbox(const Mailbox&) = delete;
  ~Mailbox() {
    for (Pending& pending : backlog_) pool_.clear(pending.payload);
  }

  // Null if the record would have to wait.
  Record* tryPost(const Record& record, Bytes first = {}, Bytes second = {}) {
    Record* posted = backlog_.empty() ? place(record, first.size() + second.size()) : nullptr;
    if (posted) std::copy(second.begin(), second.end(), std::copy(first.begin(), first.end(), payloadOf(*posted)));
    return posted;
  }

  // Takes over a payload of any size. Null if the record waits, in which case pump() will show it.
  Record* post(const Record& record, Chain& payload) {
    Record* posted = backlog_.empty() ? placeChain(record, payload) : nullptr;
    if (!posted) backlog_.push_back({record, std::exchange(payload, {})});
    return posted;
  }

  template <typename Visit>
  void pump(Visit onPosted) {
    while (!backlog_.empty()) {
      Record* posted = placeChain(backlog_.front().record, backlog_.front().payload);
      if (!posted) return;
      backlog_.pop_front();
      onPosted(*posted);
    }
  }

  // Shows each record that the worker has passed.
  template <typename Visit>
  void reclaim(Visit visit) {
    ring_.reclaim([&](uint32_t position) { visit(recordAt(position)); });
  }

  // Shows each record that has not been reclaimed, oldest first.
  template <typename Visit>
  void forEachPosted(Visit visit) {
    ring_.forEach([&](uint32_t position) { visit(recordAt(position)); });
  }

  // `takes` sees each record once, oldest first, and takes over the payload of those for which it is true.
  template <typename Takes>
  void removeFromBacklog(Takes takes) {
    for (auto pending = backlog_.begin(); pending != backlog_.end();) {
      pending = takes(*pending) ? backlog_.erase(pending) : std::next(pending);
    }
  }

  // Drops a job that waits behind the ring.
  void cancel(Id job) {
    const auto isIt = [&](const Pending& each) { return each.record.isJob() && each.record.id.slot == job.slot; };
    const auto pending = std::find_if(backlog_.begin(), backlog_.end(), isIt);
    pool_.clear(pending->payload);
    backlog_.erase(pending);
  }

  RingProducer& ring() { return ring_; }
  bool backedUp() const { return !backlog_.empty(); }
  bool empty() const { return ring_.used() == 0 && backlog_.empty(); }

 private:
  Record& recordAt(uint32_t position) const { return *reinterpret_cast<Record*>(ring_.at(position)); }
  static char* payloadOf(Record& record) { return reinterpret_cast<char*>(&record + 1); }

  Record* place(Record record, size_t payloadBytes) {
    record.size = sizeof record + payloadBytes;
    if (!ring_.fits(record.size)) return nullptr;
    record.words.back() = static_cast<uint32_t>(record.isJob() ? Claim::kQueued : Claim::kNone);
    return &(recordAt(ring_.append(record.size)) = record);
  }

  // Places as much as fits, and returns the record once its last bytes are in.
  Record* placeChain(const Record& record, Chain& payload) {
    while (payload.size > kMaxPayloadBytes) {
      Record* part = place(Record::of(Kind::kPart), kMaxPayloadBytes);
      if (!part) return nullptr;
      pool_.take(payload, payloadOf(*part), kMaxPayloadBytes);
    }
    Record* posted = place(record, payload.size);
    if (posted) pool_.take(payload, payloadOf(*posted), payload.size);
    return posted;
  }

  RingProducer ring_;
  Pool& pool_;
  std::deque<Pending> backlog_;
};

}  // namespace pentaloop
