// A shared HTTP cache (RFC 9111): which requests it answers, which wait for another's reply, and which go on.
#pragma once

#include <unordered_set>

#include "http/cache/fetch.h"
#include "http/held_requests.h"

namespace pentaloop {

class Cache final : public Responder {
 public:
  Cache(Context& context, Dispatcher& dispatcher, HeldRequests& held, CacheConfig config,
        std::vector<http::Encoding> encodings)
      : context_(context), dispatcher_(dispatcher), held_(held), config_(config), encodings_(std::move(encodings)) {}

  void onReload();
  void onRetire(uint32_t block);

  Outcome respond(const Question& question, HeldRequest* held, Answer& answer) override;
  bool ignoresRoutes() const override { return false; }
  void work() override;
  Micros nextDeadline() const override { return leaders_.empty() ? kNever : leaders_.first()->deadline; }

 private:
  friend class CacheFetch;
  friend class Invalidation;

  // `reason` is what Cache-Status says if the request goes on to the app.
  CacheStore::Entry* lookUp(const Question& question, Bytes& reason);
  void setVariant(const std::vector<std::string>& vary, Bytes lines, Bytes acceptEncoding, bool forwarded);
  Outcome onMiss(const Question& question, HeldRequest& held, const CacheStore::Entry* entry, Bytes reason);
  void refresh(const Question& question, const HeldRequest& held, std::shared_ptr<const StoredReply> stale);
  // `status` is the parameters of Cache-Status.
  void answerFrom(const StoredReply& reply, Bytes conditions, bool isGet, Bytes status, Answer& answer) const;
  void invalidate(const std::string& key);
  void clear();
  // Whether the last reply for a key was one that a crowd could not have shared. Keys may take each other's place.
  uint64_t& unsharedSlot(uint64_t hash) { return unshared_[hash % unshared_.size()]; }

  Context& context_;
  Dispatcher& dispatcher_;
  HeldRequests& held_;
  const CacheConfig config_;
  const std::vector<http::Encoding> encodings_;
  CacheStore store_{context_, config_.sizeBytes};
  KeyMap<List<CacheFetch, &CacheFetch::ofKey>> fetches_;  // whose replies may yet be stored
  KeyMap<CacheFetch*> leaderOf_;                          // by key and variant
  List<CacheFetch, &CacheFetch::ofLeaders> leaders_;      // the oldest first
  std::vector<uint64_t> unshared_ = std::vector<uint64_t>(16 * 1024);
  std::unordered_set<uint32_t> oldWorkers_;  // those that served at the last reload

  // Of the request in hand.
  std::string key_;
  std::string variant_;
  std::vector<http::Encoding> ranked_;
};

}  // namespace pentaloop
