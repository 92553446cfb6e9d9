#include "memory/shared_dict.h"

#include <algorithm>
#include <bit>
#include <random>

#include "memory/siphash.h"

namespace pentaloop {
namespace {

// An entry has to fit one shard, and age is compared within one, so only large dictionaries are split.
constexpr size_t kMinShardBytes = size_t{16} << 20;
constexpr size_t kMaxShards = 64;
constexpr size_t kLineBytes = 64;

// The first user of the memory chooses the word, and later ones read it.
uint64_t agreeOnSecret(std::atomic<uint64_t>& word) {
  std::random_device random;
  const uint64_t mine = uint64_t{random()} << 32 | random() | 1;
  uint64_t theirs = 0;
  // Relaxed: the word guards no other memory.
  return word.compare_exchange_strong(theirs, mine, std::memory_order_relaxed) ? mine : theirs;
}

}  // namespace

class LockedShard {
 public:
  LockedShard(DictShard& shard, pid_t self) : shard(shard) { shard.journal().lock(self); }
  LockedShard(const LockedShard&) = delete;
  ~LockedShard() { shard.journal().unlock(); }

  DictShard& shard;
};

// Holds the lock of a key's shard, and the key's entry if it has one.
class SharedDict::Access : public LockedShard {
 public:
  Access(SharedDict& dict, std::string_view key) : Access(dict, key, sipHash(dict.secret_[0], dict.secret_[1], key)) {}

  const DictKey key;
  const DictShard::Block block;

 private:
  Access(SharedDict& dict, std::string_view bytes, uint64_t hash)
      : LockedShard(dict.shards_[(hash >> 32) & (dict.shards_.size() - 1)], dict.self_),
        key{bytes, static_cast<uint32_t>(hash)},
        block(shard.find(key)) {}
};

SharedDict::SharedDict(int fd) : memory_(sys::Mapping::ofShared(fd)) {
  if (memory_.size() < kMinBytes || memory_.size() > kMaxBytes) throw sys::SystemError(EINVAL, "sharedDict");
  for (int i = 0; i < 2; i++) secret_[i] = agreeOnSecret(header().secret[i]);
  const size_t count = std::bit_floor(std::clamp<size_t>(memory_.size() / kMinShardBytes, 1, kMaxShards));
  const size_t shardBytes = (memory_.size() - kLineBytes) / count / kLineBytes * kLineBytes;
  for (size_t i = 0; i < count; i++) {
    shards_.emplace_back(std::span(memory_.data() + kLineBytes + i * shardBytes, shardBytes));
  }
}

std::optional<DictValue> SharedDict::get(std::string_view key, std::string& storage) {
  const Access access(*this, key);
  if (access.block == 0) return std::nullopt;
  access.shard.touch(access.block);
  return access.shard.read(access.block, storage);
}

DictLife SharedDict::lifeFor(Micros expiresAt, bool added) const {
  return {expiresAt, added, !header().cache && (added || expiresAt == kNever)};
}

SharedDict::Outcome SharedDict::store(std::string_view key, const DictValue& value, Micros expiresAt, bool replace) {
  if (!shards_[0].fits(key.size(), value.bytes.size())) return kTooLarge;
  const Access access(*this, key);
  if (access.block != 0 && !replace) return kExists;
  // A lock that set() renews is still a lock.
  const bool added = access.block == 0 ? !replace : access.shard.lifeOf(access.block).added;
  return access.shard.insert(access.key, value, lifeFor(expiresAt, added), access.block) ? kDone : kFull;
}

SharedDict::Outcome SharedDict::set(std::string_view key, const DictValue& value, Micros expiresAt) {
  return store(key, value, expiresAt, true);
}

SharedDict::Outcome SharedDict::add(std::string_view key, const DictValue& value, Micros expiresAt) {
  return store(key, value, expiresAt, false);
}

SharedDict::Outcome SharedDict::increment(std::string_view key, double& amount, Micros expiresAt) {
  if (!shards_[0].fits(key.size(), 0)) return kTooLarge;
  const Access access(*this, key);
  if (access.block == 0) {
    const DictValue first{DictValue::kNumber, amount, {}};
    return access.shard.insert(access.key, first, lifeFor(expiresAt, false), 0) ? kDone : kFull;
  }
  double* number = access.shard.numberOf(access.block);
  if (!number) return kNotANumber;
  amount += *number;
  access.shard.journal().set(*number, amount);
  access.shard.touch(access.block);
  return kDone;
}

bool SharedDict::remove(std::string_view key) {
  const Access access(*this, key);
  if (access.block != 0) access.shard.remove(access.block);
  return access.block != 0;
}

bool SharedDict::copyTo(SharedDict& other) {
  bool whole = true;
  for (DictShard& shard : shards_) {
    const LockedShard locked(shard, self_);
    shard.forEach([&](const auto& key, const auto& value, DictLife life) {
      if (life.expiresAt <= sys::now() || other.store(key, value, life.expiresAt, !life.added) <= kExists) return;
      whole = whole && !other.lifeFor(life.expiresAt, life.added).kept;
    });
  }
  return whole;
}

void SharedDict::recover() {
  for (const DictShard& shard : shards_) shard.journal().recover(self_);
}

}  // namespace pentaloop
