// A server's routes: their names, their figures, and where each runs. The board lies behind the blocks of counters, so
// every thread and process has it. Nothing is ever taken off it, and nobody waits for anybody: a writer that is killed
// half-way only wastes a number.
#pragma once

#include <algorithm>

#include "core/config.h"
#include "core/counters.h"
#include "memory/bytes.h"

namespace pentaloop {

// Small numbers by hash, lock-free. It must never be more than half full.
template <uint32_t kSlots>
class HashIndex {
 public:
  static constexpr uint64_t kNumberMask = 0xfff;

  // 0 for none. Acquire: what a number stands for was written before it was added.
  uint32_t find(TextHash hash) const {
    for (uint32_t at = startOf(hash);; at++) {
      const uint64_t slot = slots_[at % kSlots].load(std::memory_order_acquire);
      if (slot == 0 || matches(slot, hash)) return slot & kNumberMask;
    }
  }

  // Returns `number`, or the one that somebody else was first to add.
  uint32_t add(TextHash hash, uint32_t number) {
    for (uint32_t at = startOf(hash);; at++) {
      uint64_t slot = 0;
      if (slots_[at % kSlots].compare_exchange_strong(slot, (hash.value & ~kNumberMask) | number)) return number;
      if (matches(slot, hash)) return slot & kNumberMask;
    }
  }

 private:
  static uint32_t startOf(TextHash hash) { return (hash.value * 0x9e3779b97f4a7c15) >> 32; }
  static bool matches(uint64_t slot, TextHash hash) { return ((slot ^ hash.value) & ~kNumberMask) == 0; }

  std::array<std::atomic<uint64_t>, kSlots> slots_;
};

// lib/bridge/route-board.ts has the same values.
enum class Place : int32_t { kOnTrial, kLoop, kPool };

struct RouteBoard {
  static constexpr uint32_t kBlocksBefore = 16'384;
  // The route of whatever has none of its own.
  static constexpr uint32_t kOther = 0;
  static constexpr uint32_t kRouteBits = 9;
  static constexpr uint32_t kRoutes = 1 << kRouteBits;
  static constexpr uint32_t kPrefixes = 2048;
  static constexpr uint32_t kRows = 256;

  struct Name {
    std::atomic<uint32_t> size;  // 0 until the route counts
    std::array<char, 316> text;
  };

  // Loops read this for each request. lib/placement/judge.ts keeps its evidence here.
  struct Verdict {
    std::atomic<Place> place;
    std::atomic<int32_t> pinned;
    std::array<int32_t, 14> evidence;
  };

  struct Figures {
    std::array<Counter, 4> statuses;  // 2xx to 5xx
    Histogram replyTimes;
  };

  // What one loop and one worker write. It is never cleared, so the next owner of the block adds to it.
  struct alignas(kCacheLine) Row {
    std::array<Counter, kRoutes> heldMs;
    std::array<Figures, kRoutes> figures;
  };

  static constexpr size_t tableBytes() { return kBlocksBefore * sizeof(Counters) + sizeof(RouteBoard); }
  static RouteBoard& of(const CounterTable& table) { return *reinterpret_cast<RouteBoard*>(&table[kBlocksBefore]); }

  // Past kRows workers at once, two share a row, and can lose a count that both add in the same instant.
  Row& rowOf(uint32_t block) { return rows[block % kRows]; }

  static TextHash hashOf(Bytes method, TextHash path) { return path.then(" ").then(method); }

  // Finds or adds a route, whose method may be empty. kOther if there is no room.
  uint32_t enter(Bytes method, Bytes path) {
    const TextHash hash = hashOf(method, TextHash().then(path));
    if (const uint32_t known = routeIndex.find(hash)) return known;
    if (method.size() + 1 + path.size() > sizeof(Name::text)) return kOther;
    const uint32_t number = takeNumber(routeCount, kRoutes);
    if (number == 0) return kOther;
    char* const start = names[number].text.data();
    char* end = std::copy(method.begin(), method.end(), start);
    if (!method.empty()) *end++ = ' ';
    end = std::copy(path.begin(), path.end(), end);
    const uint32_t first = routeIndex.add(hash, number);
    if (first == number) names[number].size = end - start;
    return first;
  }

  // From 1, and below `limit`. 0 once they have run out.
  static uint32_t takeNumber(std::atomic<uint32_t>& count, uint32_t limit) {
    uint32_t last = count;
    while (last + 1 < limit && !count.compare_exchange_weak(last, last + 1)) {
    }
    return last + 1 < limit ? last + 1 : 0;
  }

  std::atomic<Placing> placing;
  std::atomic<uint32_t> routeCount;
  HashIndex<2 * kRoutes> routeIndex;

  // Those of http/shapes.h. The empty prefix is number 0.
  std::atomic<uint32_t> shapeCount;
  std::atomic<uint32_t> prefixCount;
  HashIndex<2 * kPrefixes> prefixIndex;
  std::array<std::atomic<uint32_t>, kPrefixes> wordsAfter;

  std::array<Name, kRoutes> names;
  alignas(kCacheLine) std::array<Verdict, kRoutes> verdicts;
  std::array<Row, kRows> rows;
};

}  // namespace pentaloop
