#include "http/cache/cache.h"

#include "http/cache/invalidation.h"

namespace pentaloop {
namespace {

// For the URL, for its own variant of that, and once more if a reply was lost to a change or to its client's leaving.
constexpr uint8_t kMostWaits = 3;
constexpr Bytes kNotForEveryone = "request";

// `before` may have found out who asks, from any header.
bool isPersonal(const Question& question) { return question.hasCredentials || question.guarded; }

// RFC 9111, 4.3.2: these are for the app to judge.
bool hasPrecondition(const Question& question) {
  std::string ignored;
  return question.conditional && (http::joinField(question.lines, "if-match", ignored) ||
                                  http::joinField(question.lines, "if-unmodified-since", ignored));
}

// RFC 9110, 15.4.5.
bool belongsIn304(const http::Field& field) {
  constexpr std::array<Bytes, 8> kNames{"cache-control", "content-location", "date",       "etag",
                                        "expires",       "last-modified",    "set-cookie", "vary"};
  return std::ranges::any_of(kNames, [&](Bytes name) { return field.is(name); });
}

}  // namespace

void Cache::setVariant(const std::vector<std::string>& vary, Bytes lines, Bytes acceptEncoding, bool forwarded) {
  variant_.clear();
  for (const std::string& name : vary) {
    if (name != "accept-encoding" || encodings_.empty()) {
      http::appendVariant(variant_, lines, name);
      continue;
    }
    // By what `compress` would choose, so that each encoding is made once.
    http::rankEncodings(acceptEncoding, encodings_, ranked_);
    variant_.append(ranked_.empty() ? "" : http::kEncodingNames[static_cast<size_t>(ranked_[0])]).append("\n");
  }
  // Frameworks build links from these, and name neither in Vary.
  if (forwarded) http::appendVariant(variant_, lines, "x-forwarded-host");
  if (forwarded) http::appendVariant(variant_, lines, "x-forwarded-proto");
}

CacheStore::Entry* Cache::lookUp(const Question& question, Bytes& reason) {
  CacheStore::Resource* resource = store_.find(key_);
  reason = resource ? "vary-miss" : "uri-miss";
  static const std::vector<std::string> kNothing;
  setVariant(resource ? resource->vary : kNothing, question.lines, question.acceptEncoding, question.forwarded);
  if (!resource) return nullptr;
  const auto found = resource->variants.find(variant_);
  if (found == resource->variants.end()) return nullptr;
  const StoredReply& reply = *found->second.reply;
  if (isPersonal(question) && !reply.policy.forEveryone) {
    reason = kNotForEveryone;
    return nullptr;
  }
  // The app may have chosen another encoding than `compress` would.
  const bool isChosen =
      !reply.encoding.empty() && !encodings_.empty() && std::ranges::count(resource->vary, "accept-encoding") > 0;
  if (isChosen && http::weightOf(question.acceptEncoding, reply.encoding) <= 0) return nullptr;
  reason = "stale";
  return &found->second;
}

Responder::Outcome Cache::respond(const Question& question, HeldRequest* held, Answer& answer) {
  const Bytes method = question.head.method;
  if (question.fixed || method == "OPTIONS" || method == "TRACE") return Outcome::kPass;
  const bool changes = !question.isGet() && method != "HEAD";
  if (!changes && (question.hasBody || hasPrecondition(question))) return Outcome::kPass;
  if (changes && !held) return Outcome::kHold;
  key_ = question.connection.encrypted ? "https " : "http ";
  http::appendLower(key_, question.host);
  key_.append(" ").append(question.head.target);
  if (changes) {
    held->watcher = std::make_unique<Invalidation>(*this, key_);
    return Outcome::kPass;
  }

  Bytes reason;
  CacheStore::Entry* entry = lookUp(question, reason);
  const Micros now = context_.now;
  // A refresh would run `before` a second time for one request.
  const int64_t grace = entry && !question.guarded ? entry->reply->policy.staleWhileRevalidate : 0;
  if (!entry || !entry->reply->lasts(now, grace)) return held ? onMiss(question, *held, entry, reason) : Outcome::kHold;

  const std::shared_ptr<const StoredReply> reply = entry->reply;
  const bool refreshes = !reply->lasts(now) && !leaderOf_.contains(key_ + '\n' + variant_);
  const bool goesAtOnce = !refreshes && !question.guarded && reply->body->size() <= HeldRequests::kAtOnceBytes;
  if (!held && !goesAtOnce) return Outcome::kHold;
  context_.counters.cacheHits.add();
  store_.onHit(*entry);
  const std::string ttl = "hit; ttl=" + std::to_string(reply->policy.lifetime - reply->ageAt(now) / kSecond);
  answerFrom(*reply, question.conditional ? question.lines : Bytes(), question.isGet(),
             held && held->waits > 0 ? Bytes("fwd=miss; collapsed") : ttl, answer);
  if (held && refreshes) refresh(question, *held, reply);
  return Outcome::kAnswer;
}

Responder::Outcome Cache::onMiss(const Question& question, HeldRequest& held, const CacheStore::Entry* entry,
                                 Bytes reason) {
  const std::string crowd = key_ + '\n' + variant_;
  const uint64_t hash = KeyHash()(crowd) + isPersonal(question);
  const bool mayShare = held.waits < kMostWaits && reason != kNotForEveryone && unsharedSlot(hash) != hash;
  const auto leader = leaderOf_.find(crowd);
  if (mayShare && leader != leaderOf_.end()) {
    held.waits++;
    leader->second->addWaiter(held.job->id);
    return Outcome::kHold;
  }
  context_.counters.cacheMisses.add();
  auto fetch =
      std::make_unique<CacheFetch>(*this, question, reason, entry ? entry->reply : nullptr, isPersonal(question));
  fetch->job = held.job->id;
  // The reply to a condition of the client's own, or to a HEAD, is of no use to others.
  const bool leads = mayShare && question.isGet() && (!question.conditional || fetch->validates());
  fetch->enter(crowd, hash, leads);
  if (fetch->validates()) held.message = fetch->messageFor(question);
  held.watcher = std::move(fetch);
  return Outcome::kPass;
}

void Cache::refresh(const Question& question, const HeldRequest& held, std::shared_ptr<const StoredReply> stale) {
  auto fetch = std::make_unique<CacheFetch>(*this, question, "", std::move(stale), isPersonal(question));
  CacheFetch& started = *fetch;
  fetch->enter(key_ + '\n' + variant_, 0, true);
  std::string message = fetch->messageFor(question);
  if (const Job* job = held_.sendAlone(held, std::move(message), std::move(fetch))) started.job = job->id;
}

void Cache::answerFrom(const StoredReply& reply, Bytes conditions, bool isGet, Bytes status, Answer& answer) const {
  const uint64_t size = reply.body->size();
  answer.part = {reply.status, 0, size};
  answer.dated = true;
  answer.content = reply.body;
  if (reply.status == 200 && !conditions.empty()) {
    const std::string modified = reply.lastModified.empty() ? http::fieldOf(reply.headers, "date") : reply.lastModified;
    // A range is always of the plain body.
    answer.part = http::select(conditions, {reply.etag, modified}, size, isGet && reply.encoding.empty());
  }
  if (answer.part.status == 304) {
    answer.headers = http::fieldsWhere(reply.headers, belongsIn304);
  } else if (answer.part.status == 416) {
    answer.headers.clear();
    answer.dated = false;
  } else {
    answer.headers = reply.headers;
  }
  if (answer.part.status != reply.status) answer.headers += http::contentRangeOf(answer.part, size);
  answer.headers.append("Age: ").append(std::to_string(reply.ageAt(context_.now) / kSecond));
  answer.headers.append("\r\n").append(kCacheStatus).append(status).append("\r\n");
}

// A reply that is under way may have been made before the change.
void Cache::invalidate(const std::string& key) {
  store_.erase(key);
  for (auto found = fetches_.find(key); found != fetches_.end(); found = fetches_.find(key)) {
    found->second.first()->leave(CacheFetch::Waiters::kLookAgain);
  }
}

void Cache::clear() {
  store_.clear();
  while (!fetches_.empty()) fetches_.begin()->second.first()->leave(CacheFetch::Waiters::kLookAgain);
  std::ranges::fill(unshared_, 0);
}

void Cache::onReload() {
  clear();
  oldWorkers_.clear();
  for (const Worker* worker : dispatcher_.front().workers) oldWorkers_.insert(worker->block);
}

// The old release goes on answering until the new one has started.
void Cache::onRetire(uint32_t block) {
  if (oldWorkers_.erase(block) > 0) clear();
}

// Nobody waits longer for another's reply than for a worker.
void Cache::work() {
  while (nextDeadline() <= context_.now) {
    CacheFetch& leader = *leaders_.first();
    leader.release(CacheFetch::Waiters::kGoAlone);
    Job* job = dispatcher_.jobs().find(leader.job);
    if (job && !job->group) dispatcher_.jobs().abort(*job);
  }
}

}  // namespace pentaloop
