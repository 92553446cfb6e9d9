// One lock's worth of a shared dictionary: a hash table, an LRU list and an allocator, all by block number.
//
//     State | buckets | links | blocks
//
// An entry is a chain of 64-byte blocks, so any free block fits any entry and memory never fragments. The
// free list is such a chain too: taking or returning an entry's blocks changes two links whatever its size,
// which keeps the journal short. All zeros is an empty shard, so pages are touched only as they fill.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "memory/journal.h"
#include "sys/clock.h"

namespace pentaloop {

struct DictValue {
  enum Kind : uint8_t { kText, kBytes, kNumber, kBoolean };
  Kind kind = kText;
  double number = 0;       // for kNumber and kBoolean
  std::string_view bytes;  // for kText and kBytes
};

struct DictKey {
  std::string_view bytes;
  uint32_t hash;
};

// A view of the memory. Every method but journal() and fits() needs the journal's lock.
class DictShard {
 public:
  using Block = uint32_t;  // from 1; an entry goes by its first block
  static constexpr size_t kMaxKeyBytes = UINT16_MAX;

  explicit DictShard(std::span<uint8_t> memory);

  Journal& journal() const { return state_->journal; }
  bool fits(size_t keyBytes, size_t valueBytes) const;

  // 0 if the key is missing. An expired entry is removed and counts as missing.
  Block find(DictKey key);
  // Makes the entry the most recently used.
  void touch(Block block);
  // The value's bytes are copied to `storage`.
  DictValue read(Block block, std::string& storage) const;
  // Null unless the entry holds a number. Change it through the journal.
  double* numberOf(Block block) const;
  // Evicts as needed. `replaced` is the key's present entry, or 0. The new entry must fit().
  void insert(DictKey key, const DictValue& value, Micros expiresAt, Block replaced);
  void remove(Block block);

  // Calls visit(key, value, expiresAt) from the least recently used entry on.
  template <typename Visit>
  void forEach(Visit visit) const {
    std::string key;
    std::string storage;
    for (Block block = entry(0).newer; block != 0; block = entry(block).newer) {
      copyOut(block, 0, entry(block).keyBytes, key);
      visit(key, read(block, storage), entry(block).expiresAt);
    }
  }

 private:
  static constexpr size_t kBlockBytes = 64;

  struct alignas(kBlockBytes) State {
    Journal journal;
    uint32_t usedBlocks;
    uint32_t expiring;  // entries that have a TTL
    uint32_t sweep;     // the next bucket to search for expired entries
  };

  // The start of an entry's first block. Its key follows, and then its value's bytes.
  struct Entry {
    Micros expiresAt;
    union {
      double number;
      uint64_t valueBytes;
    };
    uint32_t hash;
    Block chain;  // the next entry in its bucket
    Block newer;  // block 0 closes the LRU list into a circle
    Block older;
    uint16_t keyBytes;
    DictValue::Kind kind;
  };

  static size_t blocksFor(size_t payloadBytes) {
    return (sizeof(Entry) + payloadBytes + kBlockBytes - 1) / kBlockBytes;
  }
  static bool hasBytes(const Entry& entry) { return entry.kind == DictValue::kText || entry.kind == DictValue::kBytes; }

  Entry& entry(Block block) const { return *reinterpret_cast<Entry*>(blocks_ + size_t{block} * kBlockBytes); }
  Block& bucket(uint32_t hash) const { return buckets_[hash & bucketMask_]; }
  // A link is stored as its distance from the following block. Block 0 leads to the free list.
  Block next(Block block) const { return block + 1 + links_[block]; }
  void setNext(Block block, Block to) { journal().set(links_[block], to - block - 1); }

  template <typename Visit>
  void forEachRun(Block first, size_t skip, size_t size, Visit visit) const;
  void copyOut(Block first, size_t skip, size_t size, std::string& into) const;
  void copyIn(Block first, size_t skip, std::string_view bytes);
  bool hasKey(Block block, DictKey key) const;
  Block lastOf(Block first, uint32_t count) const;
  void linkAsNewest(Block block);
  void unlinkFromAge(Block block);
  void release(Block block);
  bool removeExpired();

  State* state_;
  Block* buckets_;
  uint32_t* links_;
  uint8_t* blocks_;
  uint32_t bucketMask_;
  uint32_t blockCount_;
};

}  // namespace pentaloop
