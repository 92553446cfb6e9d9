// The cache's replies, within a bound on their memory.
//
// An entry starts out cold, and becomes hot with its first hit. Room is made among the cold ones, so a scan of URLs
// that are each asked for once pushes out nothing that is in use.
#pragma once

#include <unordered_map>

#include "codec/cache_policy.h"
#include "core/context.h"
#include "http/responder.h"
#include "memory/siphash.h"

namespace pentaloop {

// Clients choose the keys.
class KeyHash {
 public:
  KeyHash();
  size_t operator()(const std::string& key) const { return sipHash(secret_[0], secret_[1], key); }

 private:
  std::array<uint64_t, 2> secret_{};
};

template <typename Value>
using KeyMap = std::unordered_map<std::string, Value, KeyHash>;

// It counts against the bound from its first byte, and for as long as any client is still being sent it.
struct StoredBody final : Content {
  explicit StoredBody(Counter& used) : used(used) {}
  ~StoredBody() override { used.add(-static_cast<double>(chargedBytes)); }

  Counter& used;
  size_t chargedBytes = 0;
};

struct StoredReply {
  Micros ageAt(Micros now) const { return now - bornAt; }
  // `graceSeconds` is how long past its lifetime it will do.
  bool lasts(Micros now, int64_t graceSeconds = 0) const {
    return ageAt(now) < (policy.lifetime + graceSeconds) * kSecond;
  }
  void setHeaders(std::string lines);

  int status = 0;
  std::string headers;
  std::string etag;
  std::string lastModified;
  std::string encoding;  // in lower case
  http::CachePolicy policy;
  Micros bornAt = 0;
  std::shared_ptr<StoredBody> body;
};

class CacheStore {
 public:
  struct Resource;
  struct Entry {
    std::shared_ptr<const StoredReply> reply;
    const std::string* key = nullptr;
    const std::string* variant = nullptr;
    size_t sizeBytes = 0;  // without the body
    bool hot = false;
    Micros usedAt = 0;
    Links<Entry> inList;
  };
  // The replies for one URL. They all vary by the same fields.
  struct Resource {
    std::vector<std::string> vary;
    KeyMap<Entry> variants;
  };

  CacheStore(Context& context, uint64_t sizeBytes) : context_(context), sizeBytes_(sizeBytes) {}
  CacheStore(const CacheStore&) = delete;
  ~CacheStore() { clear(); }

  Resource* find(const std::string& key);
  void onHit(Entry& entry);
  // It is left out if there is no room.
  void put(const std::string& key, const std::string& variant, std::shared_ptr<const StoredReply> reply);
  void erase(const std::string& key);
  void clear();

  std::shared_ptr<StoredBody> newBody() { return std::make_shared<StoredBody>(used_); }
  // Makes a body's room that large. False if the memory cannot be had.
  bool resize(StoredBody& body, size_t capacityBytes);

 private:
  using Entries = List<Entry, &Entry::inList>;

  bool makeRoom(size_t bytes);
  void link(Entry& entry, bool hot);
  void unlink(Entry& entry);
  void evict(Entry& entry);

  Context& context_;
  const uint64_t sizeBytes_;
  Counter& used_ = context_.counters.cacheBytes;
  KeyMap<Resource> resources_;
  Entries cold_;  // the least recently used is first
  Entries hot_;
  uint64_t hotBytes_ = 0;
};

}  // namespace pentaloop
