#include "memory/dict_shard.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace pentaloop {
namespace {

// A new value is written before the old one is freed, or a kill could lose both. One block in this many is left for
// that, so that the values of a full shard can still be replaced.
constexpr uint32_t kBlocksPerSpare = 64;

}  // namespace

DictShard::DictShard(std::span<uint8_t> memory) : state_(reinterpret_cast<State*>(memory.data())) {
  const size_t room = memory.size() - sizeof(State);
  const size_t bucketCount = std::bit_floor(room / kBlockBytes);
  const size_t slots = (room - bucketCount * sizeof(Block)) / (kBlockBytes + sizeof(uint32_t));
  bucketMask_ = bucketCount - 1;
  blockCount_ = slots - 1;
  capacity_ = blockCount_ - 1 - blockCount_ / kBlocksPerSpare;
  buckets_ = reinterpret_cast<Block*>(state_ + 1);
  links_ = buckets_ + bucketCount;
  blocks_ = memory.data() + memory.size() - slots * kBlockBytes;
}

bool DictShard::fits(size_t keyBytes, size_t valueBytes) const {
  return keyBytes <= kMaxKeyBytes && blocksFor(keyBytes + valueBytes) <= capacity_;
}

// Visits `size` bytes of an entry's payload, from `skip` on, in pieces that are contiguous.
template <typename Visit>
void DictShard::forEachRun(Block first, size_t skip, size_t size, Visit visit) const {
  Block block = first;
  for (skip += kEntryBytes; size > 0 && skip >= kBlockBytes; skip -= kBlockBytes) block = next(block);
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
  const Micros expiresAt = block == 0 ? kNever : entry(block).expiry.expiresAt;
  if (expiresAt == kNever || expiresAt > sys::now()) return block;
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
  if (entry(block).kept || entry(block).newer == 0) return;
  unlinkFromAge(block);
  linkAsNewest(block);
}

DictShard::Block DictShard::lastOf(Block first, uint32_t count) const {
  while (--count > 0) first = next(first);
  return first;
}

uint32_t DictShard::blocksOf(Block block) const {
  const Entry& found = entry(block);
  return block == 0 ? 0 : blocksFor(found.keyBytes + (hasBytes(found) ? found.valueBytes : 0));
}

void DictShard::release(Block block) {
  const Entry& leaving = entry(block);
  Block* link = &bucket(leaving.hash);
  while (*link != block) link = &entry(*link).chain;
  journal().set(*link, leaving.chain);
  state_->expiries.remove(journal(), leaving.expiry);
  const uint32_t count = blocksOf(block);
  setNext(lastOf(block, count), next(0));
  setNext(0, block);
  journal().set(state_->usedBlocks, state_->usedBlocks - count);
  if (leaving.kept) {
    journal().set(state_->keptBlocks, state_->keptBlocks - count);
  } else {
    unlinkFromAge(block);
  }
}

// Commits, because free blocks are written without the journal: an undo could not bring this entry back.
void DictShard::remove(Block block) {
  release(block);
  journal().commit();
}

// Whether `count` more blocks fit beside `taken`, of which `freed` go once the new ones are written.
bool DictShard::hasRoom(uint32_t taken, uint32_t freed, uint32_t count) const {
  return taken + count <= blockCount_ && taken - freed + count <= capacity_;
}

DictShard::Block DictShard::findExpired() {
  const ExpiryLists::Item* item = state_->expiries.findExpired(journal(), sys::now());
  return item ? blockOf(*item) : 0;
}

// Sets `replaced` to 0 if that entry has had to go.
bool DictShard::makeRoom(uint32_t count, Block& replaced) {
  while (!hasRoom(state_->usedBlocks, blocksOf(replaced), count)) {
    Block leaving = findExpired();
    if (leaving == 0) {
      const bool replacesKept = replaced != 0 && entry(replaced).kept;
      if (!hasRoom(state_->keptBlocks, replacesKept ? blocksOf(replaced) : 0, count)) return false;
      // An old value that may be evicted goes first, so that it costs no other key its place.
      leaving = replaced != 0 && !replacesKept ? replaced : entry(0).newer;
    }
    if (leaving == replaced) replaced = 0;
    remove(leaving);
  }
  return true;
}

bool DictShard::insert(DictKey key, const DictValue& value, DictLife life, Block replaced) {
  const uint32_t count = blocksFor(key.bytes.size() + value.bytes.size());
  if (!makeRoom(count, replaced)) return false;

  const Block block = next(0);
  Entry& fresh = entry(block);
  fresh.expiry.expiresAt = life.expiresAt;
  fresh.added = life.added;
  fresh.kept = life.kept;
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
  if (replaced != 0) release(replaced);
  fresh.chain = bucket(key.hash);
  journal().set(bucket(key.hash), block);
  state_->expiries.add(journal(), fresh.expiry);
  if (life.kept) {
    journal().set(state_->keptBlocks, state_->keptBlocks + count);
  } else {
    linkAsNewest(block);
  }
  journal().commit();
  return true;
}

}  // namespace pentaloop
