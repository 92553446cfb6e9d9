// Picks the copy of a program that a request goes to. The fronts of all its servers share one, from their own threads.
#pragma once

#include <mutex>
#include <vector>

#include "codec/http_head.h"
#include "codec/routes.h"
#include "codec/sticky_key.h"
#include "http/shapes.h"
#include "memory/sticky_table.h"
#include "sys/address.h"

namespace pentaloop::run {

inline constexpr uint32_t kNoCopy = UINT32_MAX;

class Steering {
 public:
  // Copies are numbered from 0: first those that traffic is spread over, then those that take `offload`.
  struct Plan {
    uint32_t spread = 1;
    uint32_t extra = 0;
    bool byRequest = false;  // otherwise a connection stays with its copy
    http::RouteTable offload;
    http::StickyKey sticky;
    // Under `auto`: where the copies say which routes are heavy. The last extra copy is then for routes on trial.
    std::optional<CounterTable> counters;
  };

  struct Choice {
    std::vector<uint32_t> copies;  // the best first; the others are for when it is not up
    bool offloaded = false;
    bool learns = false;  // the reply may issue a key
  };

  explicit Steering(Plan plan);

  // `text` is the whole head. `home` is the copy that the connection has been given, and `linked` the one that it is
  // linked to; either may be kNoCopy.
  void choose(const http::Head& head, Bytes text, const sys::Peer& peer, uint32_t home, uint32_t linked, Choice& into);
  // True if the start of a reply from `copy` issues a key.
  bool learn(Bytes opening, uint32_t copy);
  // `change` more requests are under way at `copy`.
  void count(uint32_t copy, int change);

  bool readsBodies() const { return plan_.sticky.isInBodies(); }

 private:
  Place placeOf(const http::Head& head);
  void rankForTrial(uint32_t preferred, std::vector<uint32_t>& into);
  void rank(uint32_t first, uint32_t count, uint32_t preferred, std::vector<uint32_t>& into);

  const Plan plan_;
  std::mutex mutex_;
  StickyTable table_;
  std::vector<int> busy_;            // by copy
  std::array<uint32_t, 2> turns_{};  // whose turn it is among equals: of the spread copies, and of the extra ones
  std::string path_;
  std::optional<Shapes> shapes_;
  Shapes::Stranger stranger_;
};

}  // namespace pentaloop::run
