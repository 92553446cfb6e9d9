#include "memory/sticky_table.h"

#include <random>
#include <utility>

#include "memory/siphash.h"

namespace pentaloop {
namespace {

std::array<uint64_t, 2> newSecret() {
  std::random_device device;
  std::uniform_int_distribution<uint64_t> any;
  return {any(device), any(device)};
}

}  // namespace

StickyTable::StickyTable(size_t capacity, Micros lifetime)
    : capacity_(capacity), lifetime_(lifetime), secret_(newSecret()) {}

uint64_t StickyTable::hashOf(Bytes key) const { return sipHash(secret_[0], secret_[1], key); }

void StickyTable::issue(uint64_t key, uint32_t holder, Micros now) {
  const std::lock_guard lock(mutex_);
  if (const auto known = index_.find(key); known != index_.end()) {
    known->second->holder = holder;
    return;
  }
  index_[key] = lists_[0].insert(lists_[0].end(), {.key = key, .usedAt = now, .holder = holder, .returned = false});
  trim(now);
}

std::optional<uint32_t> StickyTable::find(uint64_t key, Micros now) {
  const std::lock_guard lock(mutex_);
  trim(now);
  const auto known = index_.find(key);
  if (known == index_.end()) return std::nullopt;
  Entry& entry = *known->second;
  lists_[1].splice(lists_[1].end(), lists_[std::exchange(entry.returned, true)], known->second);
  entry.usedAt = now;
  return entry.holder;
}

void StickyTable::trim(Micros now) {
  for (Entries& entries : lists_) {
    while (!entries.empty() && (entries.size() > capacity_ || now - entries.front().usedAt > lifetime_)) {
      index_.erase(entries.front().key);
      entries.pop_front();
    }
  }
}

}  // namespace pentaloop
