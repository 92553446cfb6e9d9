#include "codec/routes.h"

#include <algorithm>

#include "codec/http_syntax.h"

namespace pentaloop::http {
namespace {

bool isParameter(Bytes segment) {
  const auto isWord = [](char c) { return isDigit(c) || c == '_' || isLetter(c); };
  return segment.size() > 1 && segment[0] == ':' && std::all_of(segment.begin() + 1, segment.end(), isWord);
}

// `path` starts with a slash.
Bytes takeSegment(Bytes& path) {
  path.remove_prefix(1);
  return takeFront(path, path.find('/'));
}

}  // namespace

int RouteTable::add(Bytes method, Bytes pattern) {
  tableVersion_ = tableVersion_.then(method).then(pattern).then("\n");
  size_t index = 0;
  ByMethod* routes = nullptr;
  std::string scratch;
  for (Bytes rest = pattern; !rest.empty() && !routes;) {
    const Bytes start = rest;
    const Bytes segment = takeSegment(rest);
    const Bytes literal = canonicalPath(start.substr(0, segment.size() + 1), scratch).text.substr(1);
    if (rest.empty() && segment.ends_with('*')) {
      routes = &nodes_[index].rests[std::string(literal.substr(0, literal.size() - 1))];
      continue;
    }
    size_t& child = isParameter(segment) ? nodes_[index].parameter : nodes_[index].literals[std::string(literal)];
    if (child == 0) child = nodes_.size();
    index = child;
    if (index == nodes_.size()) nodes_.emplace_back();
  }
  if (!routes) routes = &nodes_[index].here;
  const int number = count_++;
  for (const auto& [earlierMethod, earlier] : *routes) {
    if (earlierMethod == method) return earlier;
  }
  routes->emplace_back(method, number);
  return kNone;
}

int RouteTable::forMethod(const ByMethod& routes, Bytes method) {
  int get = kNone;
  int any = kNone;
  for (const auto& [name, number] : routes) {
    if (name == method) return number;
    if (name.empty()) any = number;
    if (name == "GET" && method == "HEAD") get = number;
  }
  return get != kNone ? get : any;
}

// It visits no node twice, so a request's cost is bounded by the table.
int RouteTable::find(size_t index, Bytes method, Bytes rest, const Path& path) const {
  const Node& node = nodes_[index];
  if (rest.empty()) return forMethod(node.here, method);
  const Bytes all = rest.substr(1);
  const Bytes segment = takeSegment(rest);
  const auto literal = node.literals.find(segment);
  int found = literal == node.literals.end() ? kNone : find(literal->second, method, rest, path);
  if (found != kNone || path.ambiguous) return found;

  const auto findRest = [&](bool bare) {
    for (const auto& [prefix, routes] : node.rests) {
      // The rest is decoded for the app, and a slash in it would be one that no guard has seen.
      if (found != kNone || prefix.empty() != bare || !all.starts_with(prefix)) continue;
      if (all.find("%2F", prefix.size()) == Bytes::npos) found = forMethod(routes, method);
    }
  };
  findRest(false);
  if (found == kNone && node.parameter != 0 && !segment.empty()) found = find(node.parameter, method, rest, path);
  findRest(true);
  return found;
}

}  // namespace pentaloop::http
