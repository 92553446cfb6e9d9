#include "memory/dict_shard.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace pentaloop {
namespace {

// How far one eviction looks for an expired entry before it gives up a live one.
constexpr uint32_t kSweepBuckets = 32;

}  // namespace

DictShard::DictShard(std::span<uint8_t> memory) : state_(reinterpret_cast<State*>(memory.data())) {
  const size_t room = memory.size() - sizeof(State);
  const size_t bucketCount = std::bit_floor(room / kBlockBytes);
  const size_t slots = (room - bucketCount * sizeof(Block)) / (kBlockBytes + sizeof(uint32_t));
  bucketMask_ = bucketCount - 1;
  blockCount_ = slots - 1;
  buckets_ = reinterpret_cast<Block*>(state_ + 1);
  links_ = buckets_ + bucketCount;
  blocks_ = memory.data() + memory.size() - slots * kBlockBytes;
}

bool DictShard::fits(size_t keyBytes, size_t valueBytes) const {
  return keyBytes <= kMaxKeyBytes && blocksFor(keyBytes + valueBytes) <= blockCount_;
}

// Visits `size` bytes of an entry's payload, from `skip` on, in pieces that are contiguous.
template <typename Visit>
void DictShard::forEachRun(Block first, size_t skip, size_t size, Visit visit) const {
  Block block = first;
  for (skip += sizeof(Entry); size > 0 && skip >= kBlockBytes; skip -= kBlockBytes) block = next(block);
  for (; size > 0; skip = 0, block = next(block)) {
    char* start = reinterpret_cast<char*>(&entry(block)) + skip;
    size_t run = kBlockBytes - skip;
    for (; run < size && links_[block] == 0; block++) run += kBlockBytes;
    run = std::min(run, size);
    visit(start, run);
    size -= run;
  }
}

void DictShard::copyOut(Block first, size_t skip, size_t size, std::string& into) const {
  into.clear();
  into.reserve(size);
  forEachRun(first, skip, size, [&](const char* run, size_t length) { into.append(run, length); });
}

void DictShard::copyIn(Block first, size_t skip, std::string_view bytes) {
  forEachRun(first, skip, bytes.size(),
             [&](char* run, size_t length) { bytes.remove_prefix(bytes.copy(run, length)); });
}

bool DictShard::hasKey(Block block, DictKey key) const {
  if (entry(block).hash != key.hash || entry(block).keyBytes != key.bytes.size()) return false;
  bool same = true;
  forEachRun(block, 0, key.bytes.size(), [&](const char* run, size_t length) {
    same = same && key.bytes.starts_with(std::string_view(run, length));
    key.bytes.remove_prefix(length);
  });
  return same;
}

DictShard::Block DictShard::find(DictKey key) {
  Block block = bucket(key.hash);
  while (block != 0 && !hasKey(block, key)) block = entry(block).chain;
  if (block == 0 || entry(block).expiresAt == kNever || entry(block).expiresAt > sys::now()) return block;
  remove(block);
  return 0;
}

DictValue DictShard::read(Block block, std::string& storage) const {
  const Entry& found = entry(block);
  if (!hasBytes(found)) return {found.kind, found.number, {}};
  copyOut(block, found.keyBytes, found.valueBytes, storage);
  return {found.kind, 0, storage};
}

double* DictShard::numberOf(Block block) const {
  return entry(block).kind == DictValue::kNumber ? &entry(block).number : nullptr;
}

void DictShard::linkAsNewest(Block block) {
  const Block newest = entry(0).older;
  journal().set(entry(block).older, newest);
  journal().set(entry(block).newer, 0);
  journal().set(entry(newest).newer, block);
  journal().set(entry(0).older, block);
}

void DictShard::unlinkFromAge(Block block) {
  const Entry& leaving = entry(block);
  journal().set(entry(leaving.older).newer, leaving.newer);
  journal().set(entry(leaving.newer).older, leaving.older);
}

void DictShard::touch(Block block) {
  if (entry(block).newer == 0) return;
  unlinkFromAge(block);
  linkAsNewest(block);
}

DictShard::Block DictShard::lastOf(Block first, uint32_t count) const {
  while (--count > 0) first = next(first);
  return first;
}

void DictShard::release(Block block) {
  const Entry& leaving = entry(block);
  Block* link = &bucket(leaving.hash);
  while (*link != block) link = &entry(*link).chain;
  journal().set(*link, leaving.chain);
  unlinkFromAge(block);
  const uint32_t count = blocksFor(leaving.keyBytes + (hasBytes(leaving) ? leaving.valueBytes : 0));
  setNext(lastOf(block, count), next(0));
  setNext(0, block);
  journal().set(state_->usedBlocks, state_->usedBlocks - count);
  if (leaving.expiresAt != kNever) journal().set(state_->expiring, state_->expiring - 1);
}

// Commits, because free blocks are written without the journal: an undo could not bring this entry back.
void DictShard::remove(Block block) {
  release(block);
  journal().commit();
}

bool DictShard::removeExpired() {
  if (state_->expiring == 0) return false;
  const Micros now = sys::now();
  for (uint32_t i = 0; i < kSweepBuckets; i++, state_->sweep++) {
    for (Block block = bucket(state_->sweep); block != 0; block = entry(block).chain) {
      if (entry(block).expiresAt > now) continue;
      remove(block);
      return true;
    }
  }
  return false;
}

void DictShard::insert(DictKey key, const DictValue& value, Micros expiresAt, Block replaced) {
  const uint32_t count = blocksFor(key.bytes.size() + value.bytes.size());
  while (blockCount_ - state_->usedBlocks < count) {
    // The old value goes first, so that replacing a key in a full shard costs no other key its place.
    if (replaced != 0) {
      remove(std::exchange(replaced, 0));
    } else if (!removeExpired()) {
      remove(entry(0).newer);
    }
  }

  const Block block = next(0);
  Entry& fresh = entry(block);
  fresh.expiresAt = expiresAt;
  fresh.hash = key.hash;
  fresh.keyBytes = key.bytes.size();
  fresh.kind = value.kind;
  if (hasBytes(fresh)) {
    fresh.valueBytes = value.bytes.size();
  } else {
    fresh.number = value.number;
  }
  copyIn(block, 0, key.bytes);
  copyIn(block, key.bytes.size(), value.bytes);

  // Up to here only free blocks have changed. The rest happens as a whole, or is undone.
  setNext(0, next(lastOf(block, count)));
  journal().set(state_->usedBlocks, state_->usedBlocks + count);
  if (expiresAt != kNever) journal().set(state_->expiring, state_->expiring + 1);
  if (replaced != 0) release(replaced);
  fresh.chain = bucket(key.hash);
  journal().set(bucket(key.hash), block);
  linkAsNewest(block);
  journal().commit();
}

}  // namespace pentaloop
