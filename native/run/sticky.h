// Which copy of a program a client belongs to: where its key stands, and who issued that key.
#pragma once

#include <array>
#include <cstdint>
#include <list>
#include <optional>
#include <string>
#include <unordered_map>

#include "memory/bytes.h"
#include "sys/clock.h"

namespace pentaloop::run {

// The value of the first header called `lowerName`, in a head that may be incomplete.
std::optional<Bytes> headerIn(Bytes head, Bytes lowerName);

struct StickyKey {
  enum class Kind : uint8_t { kNone, kHeader, kCookie, kQuery, kIp };

  // Empty if the request has none.
  Bytes inRequest(Bytes target, Bytes head) const;
  // The key that a reply issues, or nothing so far. `opening` is as much as has come of the reply.
  Bytes inReply(Bytes opening) const;

  Kind kind = Kind::kNone;
  std::string name;  // a header's is in lower case
};

// Keys that copies have issued, by their hash. A key that no client has sent back yet waits in a list of its own, so a
// flood of visitors who never return cannot push out a session that is in use.
class StickyTable {
 public:
  StickyTable(size_t capacity, Micros lifetime) : capacity_(capacity), lifetime_(lifetime) {}

  void issue(uint64_t key, uint32_t copy, Micros now);
  std::optional<uint32_t> find(uint64_t key, Micros now);
  size_t size() const { return index_.size(); }

 private:
  struct Entry {
    uint64_t key;
    Micros usedAt;
    uint32_t copy;
    bool returned;
  };
  using Entries = std::list<Entry>;  // the least recently used is first

  void trim(Micros now);

  const size_t capacity_;         // of each list
  const Micros lifetime_;         // without use
  std::array<Entries, 2> lists_;  // by `returned`
  std::unordered_map<uint64_t, Entries::iterator> index_;
};

}  // namespace pentaloop::run
