// Finds a request's route. In a pattern, a segment `:name` matches any that is not empty, and a last `*` the rest of
// the path. Nothing else is special. From the left, a literal segment beats `:name`, which beats `*`.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "codec/path.h"

namespace pentaloop::http {

class RouteTable {
 public:
  static constexpr int kNone = -1;

  // Routes are numbered from 0 as they are added. An empty method is any, and GET also serves HEAD. Returns kNone, or
  // the number of an earlier route that matches just the same requests.
  int add(Bytes method, Bytes pattern);
  // An ambiguous path matches only a route that spells it out.
  int find(Bytes method, const Path& path) const { return count_ == 0 ? kNone : find(0, method, path.text, path); }
  // Tables that give the same numbers have the same version.
  uint32_t tableVersion() const { return tableVersion_.value >> 32; }

 private:
  using ByMethod = std::vector<std::pair<std::string, int>>;

  // Most segments differ in length, which needs no call to tell.
  struct ShorterFirst {
    using is_transparent = void;
    bool operator()(Bytes a, Bytes b) const { return a.size() != b.size() ? a.size() < b.size() : a < b; }
  };

  struct Node {
    std::map<std::string, size_t, ShorterFirst> literals;
    size_t parameter = 0;                                   // 0 for none, as that is the root
    std::map<std::string, ByMethod, std::greater<>> rests;  // by what stands before the *, so the longest is first
    ByMethod here;
  };

  int find(size_t index, Bytes method, Bytes rest, const Path& path) const;
  static int forMethod(const ByMethod& routes, Bytes method);

  std::vector<Node> nodes_{1};
  int count_ = 0;
  TextHash tableVersion_;
};

}  // namespace pentaloop::http
