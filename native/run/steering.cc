#include "run/steering.h"

#include <algorithm>

#include "sys/clock.h"

namespace pentaloop::run {

void Steering::choose(const http::Head& head, Bytes text, const sys::Peer& peer, uint32_t home, Choice& into) {
  const std::lock_guard lock(mutex_);
  into.copies.clear();
  const Bytes key = plan_.sticky.inRequest(head.target, text, peer.addressBytes());
  into.learns = plan_.sticky.mayBeIssued(!key.empty());
  if (!key.empty()) {
    const uint64_t hash = table_.hashOf(key);
    return into.copies.push_back(table_.find(hash, sys::now()).value_or(hash % plan_.copies));
  }
  rank(home, into.copies);
  if (home != kNoCopy && !plan_.byRequest) std::iter_swap(into.copies.begin(), std::ranges::find(into.copies, home));
}

// The least busy first. Among equals `preferred` leads, which saves a new link; failing that, they take turns.
void Steering::rank(uint32_t preferred, std::vector<uint32_t>& into) {
  const uint32_t start = preferred != kNoCopy ? preferred : turn_++;
  for (uint32_t i = 0; i < plan_.copies; i++) into.push_back((start + i) % plan_.copies);
  std::ranges::stable_sort(into, {}, [this](uint32_t copy) { return busy_[copy]; });
}

bool Steering::learn(Bytes opening, uint32_t copy) {
  const Bytes key = plan_.sticky.inReply(opening);
  if (key.empty()) return false;
  const std::lock_guard lock(mutex_);
  const uint64_t hash = table_.hashOf(key);
  // A body may only be telling of another copy's session.
  if (readsBodies() && table_.find(hash, sys::now())) return true;
  table_.issue(hash, copy, sys::now());
  return true;
}

void Steering::count(uint32_t copy, int change) {
  const std::lock_guard lock(mutex_);
  busy_[copy] += change;
}

}  // namespace pentaloop::run
