// A lock-free ring of variable-size records, for one producer and one consumer.
//
// A record starts with its size in bytes (32 bits, that word included) and is padded to kRecordAlign.
// It never wraps: a size of kWrapMark says that the next record is at the start of the ring.
// `head` and `tail` count bytes and wrap at 2^32; the capacity is a power of two.
//
// Sleeping: a side sets its flag, then looks at the other's counter once more. The other side stores its
// counter, then looks at the flag. All four accesses are sequentially consistent, so at least one of
// the two sees the other's store, and no wake-up is lost.
//
// The other side may be a process that is being killed, or that writes through a stray pointer as it crashes. A kill
// does no harm, since `tail` moves last. Against the other, RingProducer and RingConsumer check each size and counter
// that they read back. After one that cannot be right, the ring is broken: they use no more of it.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

namespace pentaloop {

// Apple's cores have 128-byte lines, and x86 prefetches lines in pairs.
inline constexpr size_t kCacheLine = 128;
inline constexpr uint32_t kRecordAlign = 8;
inline constexpr uint32_t kWrapMark = 0;

constexpr uint32_t padded(uint32_t size) { return (size + kRecordAlign - 1) & ~(kRecordAlign - 1); }

// Zeroed memory is an empty ring.
struct RingControl {
  alignas(kCacheLine) std::atomic<uint32_t> tail;
  alignas(kCacheLine) std::atomic<uint32_t> head;
  alignas(kCacheLine) std::atomic<uint32_t> consumerAsleep;
  alignas(kCacheLine) std::atomic<uint32_t> producerWaiting;
  std::atomic<uint32_t> broken;  // tells the other side
};

// Where a ring lives: its control block, then its bytes.
class Ring {
 public:
  static constexpr size_t footprint(uint32_t capacity) { return sizeof(RingControl) + capacity; }

  // No record is smaller than `leastBytes`.
  Ring(uint8_t* memory, uint32_t capacity, uint32_t leastBytes = sizeof(uint32_t))
      : memory_(memory), capacity_(capacity), leastBytes_(leastBytes) {}

  RingControl& control() const { return *reinterpret_cast<RingControl*>(memory_); }
  uint32_t capacity() const { return capacity_; }
  uint8_t* at(uint32_t position) const { return memory_ + sizeof(RingControl) + (position & (capacity_ - 1)); }
  uint32_t untilEnd(uint32_t position) const { return capacity_ - (position & (capacity_ - 1)); }

  uint32_t sizeAt(uint32_t position) const {
    uint32_t size = 0;
    std::memcpy(&size, at(position), sizeof size);
    return size;
  }
  // Steps over a wrap mark, if one is at `position`. There must be a record at or after it.
  uint32_t recordAt(uint32_t position) const {
    return sizeAt(position) == kWrapMark ? position + untilEnd(position) : position;
  }
  uint32_t after(uint32_t record) const { return record + padded(sizeAt(record)); }

  // By the other side. Relaxed: nothing else is inferred from it.
  bool foundBroken() const { return control().broken.load(std::memory_order_relaxed) != 0; }

 protected:
  // Shows `visit` the position of each record from `position` to `end`, and moves `position` past it first.
  template <typename Visit>
  void walk(uint32_t& position, uint32_t end, Visit visit) {
    if (end - position > capacity_ || position % kRecordAlign != 0) return markBroken();
    while (position != end && !broken_) {
      const uint32_t record = recordAt(position);
      const uint32_t size = sizeAt(record);
      const uint32_t next = record + padded(size);
      if (size < leastBytes_ || size > untilEnd(record) || next - position > end - position) return markBroken();
      position = next;
      visit(record);
    }
  }

  void markBroken() {
    broken_ = true;
    control().broken.store(1);
  }
  bool broken() const { return broken_; }
  // True once after the ring has broken, for the other side to be woken and see that.
  bool takeBreak() { return broken_ && !std::exchange(told_, true); }

  // True for exactly one caller per sleep, who must then ring the sleeper's doorbell.
  static bool takeFlag(std::atomic<uint32_t>& flag) { return flag.load() != 0 && flag.exchange(0) != 0; }

 private:
  uint8_t* memory_;
  uint32_t capacity_;
  uint32_t leastBytes_;
  bool broken_ = false;
  bool told_ = false;
};

class RingProducer : public Ring {
 public:
  using Ring::Ring;

  // Whether a record fits in the space that has been reclaimed. Up to half the capacity always will, in time.
  bool fits(uint32_t size) const {
    const uint32_t needed = padded(size);
    const uint32_t skipped = needed > untilEnd(tail_) ? untilEnd(tail_) : 0;
    return used() + skipped + needed <= capacity();
  }

  // Adds a record that fits, with its size filled in, and returns its position. Unseen until publish().
  uint32_t append(uint32_t size) {
    if (padded(size) > untilEnd(tail_)) {
      std::memcpy(at(tail_), &kWrapMark, sizeof kWrapMark);
      tail_ += untilEnd(tail_);
    }
    const uint32_t position = tail_;
    std::memcpy(at(position), &size, sizeof size);
    tail_ += padded(size);
    return position;
  }

  // Returns true if the consumer sleeps and must be woken.
  [[nodiscard]] bool publish() {
    if (broken()) return takeBreak();
    if (published_ == tail_) return false;
    control().tail.store(published_ = tail_);
    return takeFlag(control().consumerAsleep);
  }

  // Frees what the consumer has passed, and shows `visit` the position of each such record.
  template <typename Visit>
  void reclaim(Visit visit) {
    // Acquire: the consumer has finished reading these bytes before we write over them.
    const uint32_t head = control().head.load(std::memory_order_acquire);
    if (head - head_ > used()) return markBroken();
    walk(head_, head, visit);
  }

  // Shows `visit` the position of each record that has not been reclaimed, oldest first.
  template <typename Visit>
  void forEach(Visit visit) {
    uint32_t position = head_;
    walk(position, tail_, visit);
  }

  // For a producer that moved `tail` by itself, from JavaScript.
  [[nodiscard]] bool takeSleepingConsumer() { return takeFlag(control().consumerAsleep); }

  // Asks to be woken when the consumer moves. False if it has moved already.
  [[nodiscard]] bool awaitSpace() {
    control().producerWaiting.store(1);
    return control().head.load() == head_ || broken();
  }

  // Starts an empty ring again at its first byte, which keeps it in cache and leaves the rest untouched.
  // Only for a consumer on the same thread that reads `head` afresh.
  void rewind() {
    head_ = tail_ = published_ = 0;
    // Relaxed: no other thread is involved.
    control().head.store(0, std::memory_order_relaxed);
    control().tail.store(0, std::memory_order_relaxed);
  }

  uint32_t head() const { return head_; }
  uint32_t tail() const { return tail_; }
  uint32_t used() const { return tail_ - head_; }

 private:
  uint32_t head_ = 0;
  uint32_t tail_ = 0;
  uint32_t published_ = 0;
};

class RingConsumer : public Ring {
 public:
  using Ring::Ring;

  // Shows `visit` the position of each record published so far, then frees them.
  // Returns true if the producer waits for space and must be woken.
  template <typename Visit>
  [[nodiscard]] bool drain(Visit visit) {
    // Relaxed: only this side writes `head`. Acquire: the records were written before `tail`.
    uint32_t head = control().head.load(std::memory_order_relaxed);
    const uint32_t tail = control().tail.load(std::memory_order_acquire);
    if (head == tail) return false;
    walk(head, tail, visit);
    if (broken()) return takeBreak();
    control().head.store(head);
    return takeFlag(control().producerWaiting);
  }

  bool empty() const { return broken() || control().tail.load() == control().head.load(std::memory_order_relaxed); }

  // Asks to be woken by the next record. False if there is one already.
  [[nodiscard]] bool sleep() {
    control().consumerAsleep.store(1);
    return empty();
  }
  // Relaxed: a producer that misses this store only rings once in vain.
  void wake() { control().consumerAsleep.store(0, std::memory_order_relaxed); }

  // For a consumer that moved `head` by itself, from JavaScript.
  [[nodiscard]] bool takeWaitingProducer() { return takeFlag(control().producerWaiting); }
};

}  // namespace pentaloop
