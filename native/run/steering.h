// Picks the copy of a program that a request goes to. The fronts of all its servers share one, from their own threads.
#pragma once

#include <mutex>
#include <vector>

#include "codec/http_head.h"
#include "codec/sticky_key.h"
#include "memory/sticky_table.h"
#include "sys/address.h"

namespace pentaloop::run {

inline constexpr uint32_t kNoCopy = UINT32_MAX;

class Steering {
 public:
  struct Plan {
    uint32_t copies = 1;
    bool byRequest = false;  // otherwise a connection stays with its copy
    http::StickyKey sticky;
  };

  struct Choice {
    std::vector<uint32_t> copies;  // the best first; the others are for when it is not up
    bool learns = false;           // the reply may issue a key
  };

  explicit Steering(Plan plan) : plan_(std::move(plan)), busy_(plan_.copies) {}

  // `text` is the whole head. `home` is the copy that the connection has been given, or kNoCopy.
  void choose(const http::Head& head, Bytes text, const sys::Peer& peer, uint32_t home, Choice& into);
  // True if the start of a reply from `copy` issues a key.
  bool learn(Bytes opening, uint32_t copy);
  // `change` more requests are under way at `copy`.
  void count(uint32_t copy, int change);

  bool readsBodies() const { return plan_.sticky.isInBodies(); }

 private:
  void rank(uint32_t preferred, std::vector<uint32_t>& into);

  const Plan plan_;
  std::mutex mutex_;
  StickyTable table_;
  std::vector<int> busy_;  // by copy
  uint32_t turn_ = 0;      // whose turn it is among equals
};

}  // namespace pentaloop::run
