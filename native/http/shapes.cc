#include "http/shapes.h"

#include "codec/http_syntax.h"

namespace pentaloop {
namespace {

// The rest of the registry is left to routes that an app or an option names.
constexpr uint32_t kMaxShapes = 256;
// From here on no word is learned, and what is left goes to the shapes that stand for many paths.
constexpr uint32_t kMaxShapesOfWords = 192;
// How many different words may follow a prefix: the first that come, and then only those that keep coming.
constexpr uint32_t kFirstWords = 16;
constexpr uint32_t kMostWords = 48;
// Odd, because `run` asks twice for each request, and learns from the second.
constexpr uint32_t kVotesOfFrequent = 9;
constexpr uint32_t kMaxDepth = 8;
constexpr size_t kMaxWordBytes = 32;

constexpr Bytes kParameter = "/:id";
constexpr Bytes kRest = "/*";
// Sets the shapes of a router, and their prefixes, apart from the words of the source.
constexpr Bytes kDeclared = "#";

TextHash thenInLowerCase(TextHash hash, Bytes text) {
  for (const char c : text) {
    const char lower = c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c;
    hash = hash.then(Bytes(&lower, 1));
  }
  return hash;
}

Bytes usualMethod(Bytes method) {
  for (const Bytes usual : {"GET", "POST", "PUT", "DELETE", "PATCH", "HEAD", "OPTIONS", "QUERY"}) {
    if (method == usual) return usual;
  }
  return {};
}

// `v2` and `sha256` are words. Numbers, dates, UUIDs, hashes and whatever needs escapes are not.
bool isWord(Bytes segment) {
  if (segment.size() > kMaxWordBytes) return false;
  size_t digits = 0;
  size_t letters = 0;
  for (const char c : segment) {
    if (http::isDigit(c)) {
      digits++;
    } else if ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') {
      letters++;
    } else if (c != '-' && c != '_' && c != '.') {
      return false;
    }
  }
  return digits == 0 || (digits < 4 && letters > 0);
}

// Goes through a path by its segments.
class Steps {
 public:
  Steps(const SourceWords& source, Bytes path) : source_(source), rest_(path) {}

  bool done() const { return rest_.empty(); }

  // The next segment with its slash: a word, kParameter or kRest.
  Bytes take() {
    if (depth_++ == kMaxDepth) {
      rest_ = {};
      return kRest;
    }
    const Bytes step = takeFront(rest_, rest_.find('/', 1));
    return last_ = isWord(step.substr(1)) && isInSource(step) ? step : kParameter;
  }

 private:
  bool isInSource(Bytes step) const {
    if (step == "/" || source_.has(TextHash().then(step))) return true;
    // Where a pattern has a parameter, what the program compares it with is a value too.
    return source_.has(TextHash().then(step.substr(1))) && !source_.has(TextHash().then(last_).then(kParameter));
  }

  const SourceWords& source_;
  Bytes rest_;
  Bytes last_;
  uint32_t depth_ = 0;
};

bool isSpecial(Bytes step) { return step == kParameter || step == kRest; }

}  // namespace

bool Shapes::hasRoomAfter(uint32_t prefix, bool frequent) const {
  return registry_.shapeCount < kMaxShapesOfWords &&
         registry_.wordsAfter[prefix] < (frequent ? kMostWords : kFirstWords);
}

// A majority vote for each place in a small table: words that come once only wear each other down.
bool Shapes::isFrequent(TextHash word) {
  Candidate& candidate = candidates_[(word.value >> 24) % candidates_.size()];
  if (candidate.votes == 0) candidate.hash = word.value;
  candidate.hash == word.value ? candidate.votes++ : candidate.votes--;
  if (candidate.votes < kVotesOfFrequent) return false;
  candidate.votes = 0;
  return true;
}

void Shapes::declare(Bytes method, Bytes shape, Bytes pattern) {
  const std::string key = std::string(kDeclared).append(shape);
  registry_.source.addPattern(std::string(key).append(" ").append(method), pattern);
  for (size_t end = 0; end != Bytes::npos;) {
    end = key.find('/', end + 1);
    registry_.source.add(Bytes(key).substr(0, end));
  }
}

// Empty if the router has no such route, as far as is known.
Bytes Shapes::declared(Bytes method, Bytes path) const {
  if (path.ends_with('/')) path.remove_suffix(1);
  return declaredAfter(TextHash().then(kDeclared), method, path);
}

// A word goes before a parameter, and that before a wildcard. Only declared prefixes are followed, which bounds this.
// NOLINTNEXTLINE(misc-no-recursion)
Bytes Shapes::declaredAfter(TextHash prefix, Bytes method, Bytes rest) const {
  const SourceWords& source = registry_.source;
  if (!source.has(prefix)) return {};
  const auto endingAt = [&](TextHash shape) {
    for (const Bytes each : {method, method == "HEAD" ? Bytes("GET") : method, Bytes()}) {
      const Bytes pattern = source.patternOf(shape.then(" ").then(each));
      if (!pattern.empty()) return pattern;
    }
    return Bytes();
  };
  Bytes pattern;
  if (rest.empty()) {
    pattern = endingAt(prefix);
  } else {
    const Bytes step = takeFront(rest, rest.find('/', 1));
    pattern = declaredAfter(thenInLowerCase(prefix, step), method, rest);
    if (pattern.empty()) pattern = declaredAfter(prefix.then(kParameter), method, rest);
  }
  return pattern.empty() ? endingAt(prefix.then(kRest)) : pattern;
}

uint32_t Shapes::find(Bytes method, Bytes path, Stranger& stranger) {
  const Bytes pattern = declared(method, path);
  method = usualMethod(method);
  if (!pattern.empty()) return registry_.enter(method, pattern);
  stranger.frequent = 0;
  TextHash hash;
  uint32_t prefix = 0;
  for (Steps steps(registry_.source, path); !steps.done();) {
    const Bytes step = steps.take();
    TextHash next = hash.then(step);
    uint32_t found = registry_.prefixIndex.find(next);
    if (found == 0 && !isSpecial(step) && !hasRoomAfter(prefix, false)) {
      if (hasRoomAfter(prefix, true) && isFrequent(next)) {
        stranger.frequent = next.value;
      } else {
        found = registry_.prefixIndex.find(next = hash.then(kParameter));
      }
    }
    hash = next;
    prefix = found;
    if (prefix == 0) break;
  }
  if (const uint32_t route = prefix == 0 ? 0 : registry_.routeIndex.find(RouteRegistry::hashOf(method, hash)))
    return route;
  stranger.method = method;
  stranger.path = shapeOf(path);
  return RouteRegistry::kOther;
}

uint32_t Shapes::learn(const Stranger& stranger) {
  std::string shape;
  TextHash hash;
  uint32_t prefix = 0;
  for (Steps steps(registry_.source, stranger.path); !steps.done();) {
    Bytes step = steps.take();
    const TextHash word = hash.then(step);
    const bool isNew = !isSpecial(step) && registry_.prefixIndex.find(word) == 0;
    if (isNew && hasRoomAfter(prefix, word.value == stranger.frequent)) {
      registry_.wordsAfter[prefix]++;
    } else if (isNew) {
      step = kParameter;
    }
    shape += step;
    hash = hash.then(step);
    prefix = registry_.prefixIndex.find(hash);
    if (prefix != 0) continue;
    const uint32_t number = takeNumber(registry_.prefixCount, RouteRegistry::kPrefixes);
    if (number == 0) return RouteRegistry::kOther;
    prefix = registry_.prefixIndex.add(hash, number);
  }
  if (const uint32_t known = registry_.routeIndex.find(RouteRegistry::hashOf(stranger.method, hash))) return known;
  if (takeNumber(registry_.shapeCount, kMaxShapes + 1) == 0) return RouteRegistry::kOther;
  const uint32_t route = registry_.enter(stranger.method, withPattern(shape));
  return route == RouteRegistry::kOther ? route
                                        : registry_.routeIndex.add(RouteRegistry::hashOf(stranger.method, hash), route);
}

std::string Shapes::nameOf(Bytes method, Bytes path) const {
  const Bytes pattern = declared(method, path);
  return pattern.empty() ? withPattern(shapeOf(path)) : std::string(pattern);
}

std::string Shapes::shapeOf(Bytes path) const {
  std::string shape;
  for (Steps steps(registry_.source, path); !steps.done();) shape += steps.take();
  return shape;
}

// A router may be mounted, so a pattern may be that of the path's end. But then only a word can show that it is.
std::string Shapes::withPattern(Bytes shape) const {
  for (size_t at = 0; at != Bytes::npos; at = shape.find('/', at + 1)) {
    const Bytes end = shape.substr(at);
    const Bytes pattern = at > 0 && end.starts_with(kParameter) ? Bytes() : registry_.source.patternOf(end);
    if (!pattern.empty()) return std::string(shape.substr(0, at)).append(pattern);
  }
  return std::string(shape);
}

}  // namespace pentaloop
