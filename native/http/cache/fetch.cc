#include "http/cache/fetch.h"

#include "codec/http_date.h"
#include "http/cache/cache.h"

namespace pentaloop {
namespace {

constexpr size_t kMostValidatorBytes = 1024;

// RFC 5861, 4.
bool isFailure(int status) { return status == 500 || (status >= 502 && status <= 504); }

}  // namespace

CacheFetch::CacheFetch(Cache& cache, const Question& question, Bytes reason, std::shared_ptr<const StoredReply> stale,
                       bool personal)
    : cache_(cache),
      key_(cache.key_),
      lines_(question.lines),
      reason_(reason),
      isGet_(question.isGet() || reason.empty()),
      personal_(personal),
      guarded_(question.guarded),
      forwarded_(question.forwarded),
      askedAt_(cache.context_.now),
      stale_(std::move(stale)) {}

bool CacheFetch::validates() const {
  const size_t size = stale_ && stale_->status == 200 ? stale_->etag.size() + stale_->lastModified.size() : 0;
  return isGet_ && size > 0 && size <= kMostValidatorBytes;
}

std::string CacheFetch::messageFor(const Question& question) const {
  std::string message = "GET ";
  message.append(question.head.target.data(), question.lines.data());
  message += http::fieldsWhere(lines_, [](const http::Field& field) { return !http::isCondition(field); });
  if (validates() && !stale_->etag.empty()) message += "If-None-Match: " + stale_->etag + "\r\n";
  if (validates() && !stale_->lastModified.empty()) message += "If-Modified-Since: " + stale_->lastModified + "\r\n";
  return message + "\r\n";
}

void CacheFetch::enter(const std::string& crowd, uint64_t crowdHash, bool leads) {
  entered_ = true;
  crowdHash_ = crowdHash;
  cache_.fetches_[key_].pushBack(*this);
  if (!leads || !cache_.leaderOf_.try_emplace(crowd, this).second) return;
  crowd_ = crowd;
  deadline = askedAt_ + longestWait(cache_.context_.timeouts);
  cache_.leaders_.pushBack(*this);
}

void CacheFetch::addWaiter(Id waiter) {
  waiters_.push_back(waiter);
  Job* own = cache_.dispatcher_.jobs().find(job);
  if (own && own->waiter) std::exchange(own->waiter, {})->tellDrained(own->token, false);
}

void CacheFetch::release(Waiters waiters) {
  if (crowd_.empty()) return;
  cache_.leaderOf_.erase(std::exchange(crowd_, {}));
  cache_.leaders_.remove(*this);
  for (const Id waiter : std::exchange(waiters_, {})) {
    HeldRequest* held = cache_.held_.wake(waiter);
    if (held && waiters == Waiters::kGoAlone) held->waits = UINT8_MAX;
  }
}

void CacheFetch::leave(Waiters waiters) {
  release(waiters);
  coming_ = nullptr;
  if (!std::exchange(entered_, false)) return;
  const auto ofSameKey = cache_.fetches_.find(key_);
  ofSameKey->second.remove(*this);
  if (ofSameKey->second.empty()) cache_.fetches_.erase(ofSameKey);
}

// So that the next crowd does not wait in vain.
void CacheFetch::markUnshared() {
  cache_.unsharedSlot(crowdHash_) = crowdHash_;
  leave(Waiters::kGoAlone);
}

// The stale reply is outdated too, and must not go on standing in for one that is never stored.
void CacheFetch::giveUp() {
  if (stale_ && entered_) cache_.store_.erase(key_);
  markUnshared();
}

// A failure may be that of `before`, which has then let nobody through.
bool CacheFetch::mayServeStale() const {
  return stale_ && !guarded_ && stale_->lasts(cache_.context_.now, stale_->policy.staleIfError);
}

bool CacheFetch::onRecord(Job& from, const Record& record, std::string& lines) {
  const Kind kind = record.kind();
  // Nobody reads a refresh that will not be stored, and its body may never end.
  if (kind == Kind::kWrite && !coming_ && !from.group) cache_.dispatcher_.jobs().abort(from);
  if (instead_) return false;
  const bool beginsReply = status_ == 0 && (kind == Kind::kReply || kind == Kind::kFile);
  // What a worker that is leaving says is of the old release.
  if (beginsReply && from.worker && from.worker->retiring) leave(Waiters::kLookAgain);
  if (beginsReply && kind == Kind::kReply && !onHead(record, lines)) return false;
  if (status_ == 0 && record.has(kFail)) {
    leave(from.aborted ? Waiters::kLookAgain : Waiters::kGoAlone);
    return !mayServeStale();
  }
  if (!coming_) return true;
  // Its bytes would go straight to the socket.
  if (kind == Kind::kOffer) return false;
  if (kind == Kind::kFile || kind == Kind::kTrailers) giveUp();
  if (kind != Kind::kReply && kind != Kind::kWrite && kind != Kind::kFinish) return true;
  const size_t headerBytes = kind == Kind::kReply ? record.as<fields::Reply>().headerBytes : 0;
  onBody(from, record, record.has(kLent) ? from.worker->channel->lent : record.payload().substr(headerBytes));
  return true;
}

// False if the client is not to get this reply.
bool CacheFetch::onHead(const Record& record, std::string& lines) {
  const auto head = record.as<fields::Reply>();
  status_ = head.status;
  Bytes given = record.payload().substr(0, head.headerBytes);
  if (record.has(kPhrased)) takeLine(given);
  if (isFailure(status_) && mayServeStale()) {
    instead_ = stale_;
    leave(Waiters::kGoAlone);
    return false;
  }
  auto reply = std::make_shared<StoredReply>();
  if (status_ == 304 && validates()) {
    reply->status = stale_->status;
    reply->body = stale_->body;
    instead_ = reply;
    if (describe(*reply, http::updatedFields(stale_->headers, given))) {
      store(reply);
    } else {
      giveUp();
    }
    return false;
  }

  lines.append(kCacheStatus).append("fwd=").append(reason_);
  reply->status = status_;
  std::string headers(given);
  const Bytes type = http::contentTypeOf(static_cast<http::BodyType>(head.bodyType));
  if (!type.empty()) headers.append("Content-Type: ").append(type).append("\r\n");
  if (record.has(kSized) && status_ != 204) length_ = head.length;
  if (record.has(kLast) && !record.has(kSized) && !record.has(kLent))
    length_ = record.payload().size() - head.headerBytes;
  if (!isGet_ || !entered_ || status_ == 304 || status_ == 206) {
    leave(Waiters::kGoAlone);
  } else if (describe(*reply, std::move(headers)) && length_.value_or(0) <= cache_.config_.itemBytes) {
    reply->body = cache_.store_.newBody();
    coming_ = std::move(reply);
    if (!cache_.store_.resize(*coming_->body, length_.value_or(0))) giveUp();
  } else {
    // A failure says nothing of the next reply, for which a crowd had better wait.
    status_ >= 500 ? leave(Waiters::kGoAlone) : giveUp();
  }
  lines.append(coming_ && length_ ? "; stored\r\n" : "\r\n");
  return true;
}

// True if it may be stored.
bool CacheFetch::describe(StoredReply& reply, std::string headers) const {
  const int64_t now = std::time(nullptr);
  auto policy = http::cachePolicyOf(reply.status, headers, now);
  if (!policy && !instead_) return false;
  if (std::string date; !http::joinField(headers, "date", date)) headers += "Date: " + http::formatDate(now) + "\r\n";
  reply.setHeaders(http::storedFields(headers));
  if (policy) reply.policy = std::move(*policy);
  // The time that the app has taken is no age: the reply has not travelled, and a slow route would be stale at birth.
  reply.bornAt = cache_.context_.now - reply.policy.age * kSecond;
  if (!policy || (personal_ && !reply.policy.forEveryone)) return false;
  if (http::CacheControl(lines_).noStore) return false;
  const int64_t grace = std::max(reply.policy.staleWhileRevalidate, reply.policy.staleIfError);
  return reply.lasts(cache_.context_.now, grace) || !reply.etag.empty() || !reply.lastModified.empty();
}

void CacheFetch::onBody(const Job& from, const Record& record, Bytes bytes) {
  const Waiters afterCut = from.aborted ? Waiters::kLookAgain : Waiters::kGoAlone;
  if (record.has(kFail) || (record.has(kLent) && bytes.empty())) return leave(afterCut);
  StoredBody& body = *coming_->body;
  const size_t size = body.bytes.size() + bytes.size();
  const uint64_t most = length_.value_or(cache_.config_.itemBytes);
  if (size > most || (size > body.chargedBytes && !cache_.store_.resize(body, std::min<uint64_t>(most, 2 * size))))
    return giveUp();
  body.bytes += bytes;
  if (!record.has(kLast)) return;
  // A handler that has been told of its client's leaving may end a stream early, and cleanly.
  const bool isWhole = length_ ? size == *length_ : !from.aborted && !(from.group && connectionOf(from).peerEnded);
  if (!isWhole) return leave(afterCut);
  if (size < body.chargedBytes) cache_.store_.resize(body, size);
  store(coming_);
}

void CacheFetch::store(std::shared_ptr<const StoredReply> reply) {
  if (!entered_) return;
  const bool serves = reply->lasts(cache_.context_.now, reply->policy.staleWhileRevalidate);
  std::string acceptEncoding;
  http::forEachField(lines_, [&](const http::Field& field) {
    if (field.is("accept-encoding")) acceptEncoding = field.value;
  });
  cache_.setVariant(reply->policy.vary, lines_, acceptEncoding, forwarded_);
  cache_.store_.put(key_, cache_.variant_, std::move(reply));
  if (!serves) return markUnshared();
  if (cache_.unsharedSlot(crowdHash_) == crowdHash_) cache_.unsharedSlot(crowdHash_) = 0;
  leave(Waiters::kLookAgain);
}

bool CacheFetch::standIn(Answer& answer) {
  // Its worker has died or is late, or none has had room.
  if (!instead_) leave(Waiters::kGoAlone);
  if (!instead_ && mayServeStale()) instead_ = stale_;
  if (!instead_) return false;
  const std::string status = status_ == 0 ? "fwd=stale" : "fwd=stale; fwd-status=" + std::to_string(status_);
  cache_.answerFrom(*instead_, lines_, isGet_, status, answer);
  return true;
}

}  // namespace pentaloop
