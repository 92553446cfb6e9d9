#include "http/cache/store.h"

#include <random>

namespace pentaloop {
namespace {

// The nodes and buckets of two maps, the reply and its body, with the allocator's share.
constexpr size_t kEntryBytes = 1024;
// After this long without a hit, a hot entry is no better than a cold one.
constexpr Micros kCoolsAfter = 60 * kSecond;

}  // namespace

KeyHash::KeyHash() {
  static const auto secret = [] {
    std::random_device device;
    std::uniform_int_distribution<uint64_t> any;
    return std::array{any(device), any(device)};
  }();
  secret_ = secret;
}

void StoredReply::setHeaders(std::string lines) {
  headers = std::move(lines);
  headers.shrink_to_fit();
  etag = http::fieldOf(headers, "etag");
  lastModified = http::fieldOf(headers, "last-modified");
  http::appendLower(encoding, http::fieldOf(headers, "content-encoding"));
}

CacheStore::Resource* CacheStore::find(const std::string& key) {
  const auto found = resources_.find(key);
  return found == resources_.end() ? nullptr : &found->second;
}

void CacheStore::link(Entry& entry, bool hot) {
  entry.hot = hot;
  (hot ? hot_ : cold_).pushBack(entry);
  if (hot) hotBytes_ += entry.sizeBytes + entry.reply->body->chargedBytes;
  // A quarter is left for newcomers to prove themselves in.
  while (hotBytes_ > sizeBytes_ / 4 * 3) {
    Entry& oldest = *hot_.first();
    unlink(oldest);
    oldest.hot = false;
    cold_.pushBack(oldest);
  }
}

void CacheStore::unlink(Entry& entry) {
  (entry.hot ? hot_ : cold_).remove(entry);
  if (entry.hot) hotBytes_ -= entry.sizeBytes + entry.reply->body->chargedBytes;
}

void CacheStore::onHit(Entry& entry) {
  entry.usedAt = context_.now;
  unlink(entry);
  link(entry, true);
}

void CacheStore::evict(Entry& entry) {
  unlink(entry);
  used_.add(-static_cast<double>(entry.sizeBytes));
  const auto resource = resources_.find(*entry.key);
  KeyMap<Entry>& variants = resource->second.variants;
  variants.erase(variants.find(*entry.variant));
  if (variants.empty()) resources_.erase(resource);
}

bool CacheStore::makeRoom(size_t bytes) {
  while (static_cast<uint64_t>(used_.get()) + bytes > sizeBytes_) {
    const bool hasCooled = !hot_.empty() && context_.now - hot_.first()->usedAt > kCoolsAfter;
    if (!hasCooled && cold_.empty()) return false;
    evict(hasCooled ? *hot_.first() : *cold_.first());
  }
  return true;
}

bool CacheStore::resize(StoredBody& body, size_t capacityBytes) {
  if (capacityBytes > body.chargedBytes && !makeRoom(capacityBytes - body.chargedBytes)) return false;
  used_.add(static_cast<double>(capacityBytes) - static_cast<double>(std::exchange(body.chargedBytes, capacityBytes)));
  // Into a new string, as reserve() may take twice what it is asked for, and gives nothing back.
  std::string resized;
  resized.reserve(capacityBytes);
  resized.append(body.bytes).swap(body.bytes);
  return true;
}

void CacheStore::put(const std::string& key, const std::string& variant, std::shared_ptr<const StoredReply> reply) {
  bool hot = false;
  if (Resource* known = find(key); known && known->vary != reply->policy.vary) {
    erase(key);
  } else if (known && known->variants.contains(variant)) {
    hot = known->variants[variant].hot;
    evict(known->variants[variant]);
  }
  // What the headers say is also kept in other forms.
  const size_t sizeBytes = kEntryBytes + key.size() + variant.size() + 2 * reply->headers.size();
  if (!makeRoom(sizeBytes)) return;
  used_.add(static_cast<double>(sizeBytes));
  auto& [ownKey, resource] = *resources_.try_emplace(key).first;
  auto& [ownVariant, entry] = *resource.variants.try_emplace(variant).first;
  resource.vary = reply->policy.vary;
  entry = {std::move(reply), &ownKey, &ownVariant, sizeBytes, hot, context_.now, {}};
  link(entry, hot);
}

void CacheStore::erase(const std::string& key) {
  while (Resource* resource = find(key)) evict(resource->variants.begin()->second);
}

void CacheStore::clear() {
  while (Entry* entry = cold_.empty() ? hot_.first() : cold_.first()) evict(*entry);
}

}  // namespace pentaloop
