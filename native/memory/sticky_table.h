#pragma once

#include <array>
#include <cstdint>
#include <list>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "memory/bytes.h"
#include "sys/clock.h"

namespace pentaloop {

// Which worker, or copy of a program, holds each client's key. A key that no client has sent back yet waits in a list
// of its own, so a flood of visitors who never return cannot push out a session that is in use.
class StickyTable {
 public:
  explicit StickyTable(size_t capacity = 250'000, Micros lifetime = 24 * 3600 * kSecond);

  // What the table knows a key by.
  uint64_t hashOf(Bytes key) const;
  void issue(uint64_t key, uint32_t holder, Micros now);
  std::optional<uint32_t> find(uint64_t key, Micros now);
  size_t size() const { return index_.size(); }

 private:
  struct Entry {
    uint64_t key;
    Micros usedAt;
    uint32_t holder;
    bool returned;
  };
  using Entries = std::list<Entry>;  // the least recently used is first

  void trim(Micros now);

  std::mutex mutex_;       // the loops of a program's servers share a table
  const size_t capacity_;  // of each list
  const Micros lifetime_;  // without use
  const std::array<uint64_t, 2> secret_;
  std::array<Entries, 2> lists_;  // by `returned`
  std::unordered_map<uint64_t, Entries::iterator> index_;
};

}  // namespace pentaloop
