// A dictionary of fixed size with TTLs, in memory that threads and processes share. When it is full, expired entries
// go, and then the least recently used of those that have a TTL and were not made by add(). A cache evicts any entry.
// Every operation is atomic, also if its process is killed in the middle (see memory/journal.h).
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "memory/dict_shard.h"
#include "sys/mapping.h"

namespace pentaloop {

// One object serves any number of threads. Each process needs its own.
class SharedDict {
 public:
  static constexpr size_t kMinBytes = size_t{4} << 10;
  static constexpr size_t kMaxBytes = size_t{64} << 30;

  enum Outcome : uint8_t { kDone, kExists, kTooLarge, kFull, kNotANumber };

  // `fd` is from sys::createSharedMemory(), fresh or in use by other dictionaries. It is not kept.
  explicit SharedDict(int fd);

  // For its maker to call, before any other use.
  void declareCache() { header().cache = true; }

  // The value's bytes are copied to `storage`.
  std::optional<DictValue> get(std::string_view key, std::string& storage);
  Outcome set(std::string_view key, const DictValue& value, Micros expiresAt = kNever);
  // Like set(), but leaves a key that is there alone.
  Outcome add(std::string_view key, const DictValue& value, Micros expiresAt = kNever);
  // Adds `amount` to the key's number, and leaves the sum in it. `expiresAt` is for a key that is missing.
  Outcome increment(std::string_view key, double& amount, Micros expiresAt = kNever);
  bool remove(std::string_view key);

  // False if `other` has no room for an entry that it would have to keep.
  bool copyTo(SharedDict& other);

  // Frees the locks of processes that have ended. Operations do that when they meet one, but cannot once
  // its id has gone to a new process, so call this when a process that used the dictionary is reaped.
  void recover();

 private:
  class Access;

  struct Header {
    std::atomic<uint64_t> secret[2];
    bool cache;
  };

  Header& header() const { return *reinterpret_cast<Header*>(memory_.data()); }
  DictLife lifeFor(Micros expiresAt, bool added) const;
  Outcome store(std::string_view key, const DictValue& value, Micros expiresAt, bool replace);

  sys::Mapping memory_;
  std::vector<DictShard> shards_;
  uint64_t secret_[2]{};
  pid_t self_ = getpid();
};

}  // namespace pentaloop
