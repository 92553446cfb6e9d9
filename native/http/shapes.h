// The routes of an app that has a router of its own. Where lib/monitoring/routers.ts has found that router, they are
// its patterns. Any other route is a method and a path's shape: the path with `:id` for each segment that is not in the
// program's source, that looks like a value, or that stands where many others have stood. It is named by a pattern of
// that shape, where the source has one.
//
// Only a reply teaches a shape, so paths that the app does not have take no room. A word that has been learned stays,
// so no flood of paths changes the route of another.
#pragma once

#include <string>

#include "core/route_registry.h"

namespace pentaloop {

class Shapes {
 public:
  // A request of no known shape, as far as that matters.
  struct Stranger {
    Bytes method;  // empty for an unusual one
    std::string path;
    uint64_t frequent = 0;  // the hash of a prefix that ends in a word which keeps coming
  };

  explicit Shapes(RouteRegistry& registry) : registry_(registry) {}

  // A route of the app's router. `shape` is in lower case, with `/:id` and `/*`. An empty method stands for all.
  void declare(Bytes method, Bytes shape, Bytes pattern);
  // RouteRegistry::kOther if the shape is not known. Then `stranger` is filled.
  uint32_t find(Bytes method, Bytes path, Stranger& stranger);
  // kOther if there is no room.
  uint32_t learn(const Stranger& stranger);
  // What a report may show in place of the path. It learns nothing, and needs no room.
  std::string nameOf(Bytes method, Bytes path) const;

 private:
  struct Candidate {
    uint64_t hash = 0;
    uint32_t votes = 0;
  };

  Bytes declared(Bytes method, Bytes path) const;
  Bytes declaredAfter(TextHash prefix, Bytes method, Bytes rest) const;
  std::string shapeOf(Bytes path) const;
  std::string withPattern(Bytes shape) const;
  bool hasRoomAfter(uint32_t prefix, bool frequent) const;
  bool isFrequent(TextHash word);

  RouteRegistry& registry_;
  std::array<Candidate, 64> candidates_;
};

}  // namespace pentaloop
