// One lock's worth of a shared dictionary: a hash table, an LRU list, expiry lists and an allocator.
//
//     State | buckets | links | blocks
//
// An entry is a chain of 64-byte blocks, so any free block fits any entry and memory never fragments. The
// free list is such a chain too: taking or returning an entry's blocks changes two links whatever its size,
// which keeps the journal short. All zeros is an empty shard, so pages are touched only as they fill.
//
// An entry that is `kept` is not in the LRU list, so it leaves only when it expires or is removed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "memory/expiry_lists.h"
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

struct DictLife {
  Micros expiresAt = kNever;
  bool added = false;  // its key was taken by add(), as a lock's is
  bool kept = false;   // it is never evicted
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
  DictLife lifeOf(Block block) const { return {entry(block).expiry.expiresAt, entry(block).added, entry(block).kept}; }
  // Evicts as needed. `replaced` is the key's present entry, or 0. The new entry must fit().
  // False if kept entries leave it no room. Only expired ones have gone then.
  bool insert(DictKey key, const DictValue& value, DictLife life, Block replaced);
  void remove(Block block);

  // Calls visit(key, value, life) for the kept entries, and then from the least recently used on.
  template <typename Visit>
  void forEach(Visit visit) const {
    std::string key;
    std::string storage;
    const auto visitEntry = [&](Block block) {
      copyOut(block, 0, entry(block).keyBytes, key);
      visit(key, read(block, storage), lifeOf(block));
    };
    state_->expiries.forEach([&](const ExpiryLists::Item& item) {
      if (entry(blockOf(item)).kept) visitEntry(blockOf(item));
    });
    for (Block block = entry(0).newer; block != 0; block = entry(block).newer) visitEntry(block);
  }

 private:
  static constexpr size_t kBlockBytes = 64;

  struct alignas(kBlockBytes) State {
    Journal journal;
    uint32_t usedBlocks;
    uint32_t keptBlocks;
    ExpiryLists expiries;  // of all entries
  };

  // The start of an entry's first block. Its key follows, and then its value's bytes.
  struct Entry {
    ExpiryLists::Item expiry;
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
    bool added : 1;
    bool kept : 1;
  };
  // The key begins in the padding.
  static constexpr size_t kEntryBytes = 44;
  static_assert(offsetof(Entry, kind) + 2 == kEntryBytes);

  static size_t blocksFor(size_t payloadBytes) { return (kEntryBytes + payloadBytes + kBlockBytes - 1) / kBlockBytes; }
  static bool hasBytes(const Entry& entry) { return entry.kind == DictValue::kText || entry.kind == DictValue::kBytes; }

  Entry& entry(Block block) const { return *reinterpret_cast<Entry*>(blocks_ + size_t{block} * kBlockBytes); }
  Block blockOf(const ExpiryLists::Item& item) const {
    return (reinterpret_cast<const uint8_t*>(&item) - blocks_) / kBlockBytes;
  }
  // 0 for no entry.
  uint32_t blocksOf(Block block) const;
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
  bool hasRoom(uint32_t taken, uint32_t freed, uint32_t count) const;
  Block findExpired();
  bool makeRoom(uint32_t count, Block& replaced);

  State* state_;
  Block* buckets_;
  uint32_t* links_;
  uint8_t* blocks_;
  uint32_t bucketMask_;
  uint32_t blockCount_;
  uint32_t capacity_;  // the blocks that entries may hold between two calls
};

}  // namespace pentaloop
