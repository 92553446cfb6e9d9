// A GET or HEAD that the cache has passed on to the app. Its reply goes to its own client as it comes, and is stored on
// the way if it may be. Others that wait for it get it only from the store, by the rules for any hit.
#pragma once

#include "http/cache/store.h"

namespace pentaloop {

class Cache;

inline constexpr Bytes kCacheStatus = "Cache-Status: pentaloop; ";

class CacheFetch final : public ReplyWatcher {
 public:
  enum class Waiters : uint8_t {
    kLookAgain,  // and if nothing is stored, one of them takes its place
    kGoAlone,    // each to the app, at once
  };

  // `reason` is what Cache-Status says of it, and is empty if it has no client.
  CacheFetch(Cache& cache, const Question& question, Bytes reason, std::shared_ptr<const StoredReply> stale,
             bool personal);
  ~CacheFetch() override { leave(Waiters::kLookAgain); }

  // Whether it asks the app if the stale reply still holds.
  bool validates() const;
  // A GET with the cache's conditions in place of the client's.
  std::string messageFor(const Question& question) const;

  // From now on its reply may be stored. If it `leads`, others of that `crowd` may wait for it.
  void enter(const std::string& crowd, uint64_t crowdHash, bool leads);
  void addWaiter(Id waiter);
  void release(Waiters waiters);
  // Its reply will not be stored, or has been.
  void leave(Waiters waiters);

  bool onRecord(Job& job, const Record& record, std::string& lines) override;
  bool hurries() const override { return !waiters_.empty(); }
  bool standIn(Answer& answer) override;

  Id job;
  Micros deadline = kNever;  // of its waiters
  Links<CacheFetch> ofKey;
  Links<CacheFetch> ofLeaders;

 private:
  bool onHead(const Record& record, std::string& lines);
  bool describe(StoredReply& reply, std::string headers) const;
  void onBody(const Job& from, const Record& record, Bytes bytes);
  void store(std::shared_ptr<const StoredReply> reply);
  void markUnshared();
  void giveUp();
  bool mayServeStale() const;

  Cache& cache_;
  const std::string key_;
  const std::string lines_;  // the request's
  const Bytes reason_;
  const bool isGet_;
  const bool personal_;
  const bool guarded_;
  const bool forwarded_;
  const Micros askedAt_;
  const std::shared_ptr<const StoredReply> stale_;

  bool entered_ = false;
  std::string crowd_;  // while it leads
  uint64_t crowdHash_ = 0;
  std::vector<Id> waiters_;

  int status_ = 0;                              // the app's
  std::shared_ptr<StoredReply> coming_;         // while its body is
  std::optional<uint64_t> length_;              // if that is stated
  std::shared_ptr<const StoredReply> instead_;  // what the client gets, of the cache's own
};

}  // namespace pentaloop
