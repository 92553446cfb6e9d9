// A server's routes: their names, their figures, and where each runs. The registry lies behind the blocks of counters,
// so every thread and process has it. Nothing is ever taken off it, and nobody waits for anybody: a writer that is
// killed half-way only wastes a number.
#pragma once

#include <algorithm>

#include "core/config.h"
#include "core/counters.h"
#include "core/source_words.h"

namespace pentaloop {

// lib/bridge/route-registry.ts has the same values.
enum class Place : int32_t { kOnTrial, kLoop, kPool };

struct RouteRegistry {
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

  // Loops read this for each request. lib/runtime/placement/classifier.ts keeps its evidence here.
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

  static constexpr size_t tableBytes() { return kBlocksBefore * sizeof(Counters) + sizeof(RouteRegistry); }
  static RouteRegistry& of(const CounterTable& table) {
    return *reinterpret_cast<RouteRegistry*>(&table[kBlocksBefore]);
  }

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

  std::atomic<Placing> placing;
  std::atomic<uint32_t> routeCount;
  HashIndex<4 * kRoutes> routeIndex;  // a shape is also in it under its name

  // Those of http/shapes.h. The empty prefix is number 0.
  std::atomic<uint32_t> shapeCount;
  std::atomic<uint32_t> prefixCount;
  HashIndex<2 * kPrefixes> prefixIndex;
  std::array<std::atomic<uint32_t>, kPrefixes> wordsAfter;
  SourceWords source;

  std::array<Name, kRoutes> names;
  alignas(kCacheLine) std::array<Verdict, kRoutes> verdicts;
  std::array<Row, kRows> rows;
};

}  // namespace pentaloop
