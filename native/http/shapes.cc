#include "http/shapes.h"

#include "codec/http_syntax.h"

namespace pentaloop {
namespace {

// The rest of the board is left to routes that an app or an option names.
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

// Takes the next segment with its slash: a word, kParameter or kRest.
Bytes takeStep(Bytes& path, uint32_t depth) {
  if (depth == kMaxDepth) {
    path = {};
    return kRest;
  }
  const Bytes step = takeFront(path, path.find('/', 1));
  return isWord(step.substr(1)) ? step : kParameter;
}

bool isSpecial(Bytes step) { return step == kParameter || step == kRest; }

}  // namespace

bool Shapes::hasRoomAfter(uint32_t prefix, bool frequent) const {
  return board_.shapeCount < kMaxShapesOfWords && board_.wordsAfter[prefix] < (frequent ? kMostWords : kFirstWords);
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

uint32_t Shapes::find(Bytes method, Bytes path, Stranger& stranger) {
  method = usualMethod(method);
  stranger.frequent = 0;
  TextHash hash;
  uint32_t prefix = 0;
  Bytes rest = path;
  for (uint32_t depth = 0; !rest.empty() && (depth == 0 || prefix != 0); depth++) {
    const Bytes step = takeStep(rest, depth);
    TextHash next = hash.then(step);
    uint32_t found = board_.prefixIndex.find(next);
    if (found == 0 && !isSpecial(step) && !hasRoomAfter(prefix, false)) {
      if (hasRoomAfter(prefix, true) && isFrequent(next)) {
        stranger.frequent = next.value;
      } else {
        found = board_.prefixIndex.find(next = hash.then(kParameter));
      }
    }
    hash = next;
    prefix = found;
  }
  if (const uint32_t route = prefix == 0 ? 0 : board_.routeIndex.find(RouteBoard::hashOf(method, hash))) return route;
  stranger.method = method;
  stranger.path.clear();
  for (uint32_t depth = 0; !path.empty(); depth++) stranger.path += takeStep(path, depth);
  return RouteBoard::kOther;
}

uint32_t Shapes::learn(const Stranger& stranger) {
  std::string shape;
  TextHash hash;
  uint32_t prefix = 0;
  Bytes rest = stranger.path;
  for (uint32_t depth = 0; !rest.empty(); depth++) {
    Bytes step = takeStep(rest, depth);
    const TextHash word = hash.then(step);
    const bool isNew = !isSpecial(step) && board_.prefixIndex.find(word) == 0;
    if (isNew && hasRoomAfter(prefix, word.value == stranger.frequent)) {
      board_.wordsAfter[prefix]++;
    } else if (isNew) {
      step = kParameter;
    }
    shape += step;
    hash = hash.then(step);
    prefix = board_.prefixIndex.find(hash);
    if (prefix != 0) continue;
    const uint32_t number = RouteBoard::takeNumber(board_.prefixCount, RouteBoard::kPrefixes);
    if (number == 0) return RouteBoard::kOther;
    prefix = board_.prefixIndex.add(hash, number);
  }
  if (const uint32_t known = board_.routeIndex.find(RouteBoard::hashOf(stranger.method, hash))) return known;
  if (RouteBoard::takeNumber(board_.shapeCount, kMaxShapes + 1) == 0) return RouteBoard::kOther;
  return board_.enter(stranger.method, shape);
}

}  // namespace pentaloop
