#include "run/steering.h"

#include <algorithm>

#include "codec/path.h"

namespace pentaloop::run {

Steering::Steering(Plan plan) : plan_(std::move(plan)), busy_(plan_.spread + plan_.extra) {
  if (!plan_.counters) return;
  shapes_.emplace(RouteBoard::of(*plan_.counters));
  RouteBoard::of(*plan_.counters).placing = Placing::kLearning;
}

void Steering::choose(const http::Head& head, Bytes text, const sys::Peer& peer, uint32_t home, uint32_t linked,
                      Choice& into) {
  const std::lock_guard lock(mutex_);
  into.copies.clear();
  into.learns = false;
  const Place place = plan_.extra > 0 ? placeOf(head) : Place::kLoop;
  into.offloaded = place != Place::kLoop;
  if (place == Place::kOnTrial) return rankForTrial(linked, into.copies);
  if (into.offloaded) return rank(plan_.spread, plan_.extra - shapes_.has_value(), linked, into.copies);
  if (plan_.spread == 1) return into.copies.push_back(0);

  const Bytes key = plan_.sticky.inRequest(head.target, text, peer.addressBytes());
  into.learns = plan_.sticky.mayBeIssued(!key.empty());
  if (!key.empty()) {
    const uint64_t hash = table_.hashOf(key);
    return into.copies.push_back(table_.find(hash, sys::now()).value_or(hash % plan_.spread));
  }
  rank(0, plan_.spread, home, into.copies);
  if (home != kNoCopy && !plan_.byRequest) std::iter_swap(into.copies.begin(), std::ranges::find(into.copies, home));
}

Place Steering::placeOf(const http::Head& head) {
  if (head.target.empty()) return Place::kLoop;
  const http::Path path = http::canonicalPath(head.target, path_);
  if (plan_.offload.find(head.method, path) != http::RouteTable::kNone) return Place::kPool;
  // A connection that the program takes over stays where it is, so it must not begin in the pool.
  if (!shapes_ || head.asksUpgrade || head.method == "CONNECT") return Place::kLoop;
  return RouteBoard::of(*plan_.counters).verdicts[shapes_->find(head.method, path.text, stranger_)].place;
}

// The copy for trials leads, unless that is busy and another is free.
void Steering::rankForTrial(uint32_t preferred, std::vector<uint32_t>& into) {
  const uint32_t own = plan_.spread + plan_.extra - 1;
  rank(plan_.spread, plan_.extra - 1, preferred, into);
  into.insert(busy_[own] > 0 && busy_[into.front()] == 0 ? into.end() : into.begin(), own);
}

// The least busy first. Among equals `preferred` leads, which saves a new link; failing that, they take turns.
void Steering::rank(uint32_t first, uint32_t count, uint32_t preferred, std::vector<uint32_t>& into) {
  const bool stays = preferred >= first && preferred - first < count;
  const uint32_t start = stays ? preferred - first : turns_[first > 0]++;
  for (uint32_t i = 0; i < count; i++) into.push_back(first + (start + i) % count);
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
