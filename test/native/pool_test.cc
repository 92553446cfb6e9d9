#include "memory/pool.h"

#include <random>

#include "check.h"
#include "memory/table.h"

using namespace pentaloop;

TEST(poolChainsBehaveAsStrings) {
  std::minstd_rand random(check::seed());
  Pool pool(16 * Pool::kBufferBytes);
  std::array<Chain, 3> chains;
  std::array<std::string, 3> models;
  int refusals = 0;
  for (int step = 0; step < 5000; step++) {
    const size_t index = random() % chains.size();
    const size_t other = (index + 1) % chains.size();
    const size_t size = random() % (random() % 2 == 0 ? 100 : 5 * Pool::kBufferBytes);
    if (const int action = random() % 6; action < 3) {
      std::string bytes;
      while (bytes.size() < size) bytes += std::to_string(random());
      const bool fits = bytes.size() <= pool.freeBytes();
      const bool appended = pool.append(chains[index], bytes);
      CHECK(appended || !fits);
      if (appended) models[index] += bytes;
      refusals += !appended;
    } else if (action == 3) {
      pool.splice(chains[index], chains[other]);
      models[index] += std::exchange(models[other], {});
    } else {
      std::string taken(std::min(size, models[index].size()), 0);
      pool.take(chains[index], taken.data(), taken.size());
      CHECK(models[index].starts_with(taken));
      models[index].erase(0, taken.size());
    }
    std::array<iovec, 16> parts;
    std::string gathered;
    for (const iovec& part : std::span(parts).first(pool.gather(chains[index], parts))) {
      gathered.append(static_cast<char*>(part.iov_base), part.iov_len);
    }
    CHECK(gathered == models[index] && chains[index].size == gathered.size());
  }
  for (Chain& chain : chains) pool.clear(chain);
  CHECK(refusals > 0 && pool.usedBytes() == 0);
}

TEST(tableFindsNothingByAnOldName) {
  struct Entry {
    Id id;
  };
  Table<Entry> table(1);
  Entry* entry = table.create();
  const Id old = entry->id;
  CHECK(table.find(old) == entry && !table.create());
  table.destroy(*entry);
  CHECK(!table.find(old) && !table.find({old.slot, old.generation + 1}) && !table.find({7, 1}));
  entry = table.create();
  CHECK(entry->id.slot == old.slot && table.find(entry->id) == entry && !table.find(old));
}

TEST(trimmingLeavesTheBuffersInUseAlone) {
  std::mt19937 random(check::seed());
  Pool pool(16 << 20);
  std::array<Chain, 8> chains;
  Micros now = 0;
  for (int step = 0; step < 400; step++) {
    const size_t index = random() % chains.size();
    const char mark = static_cast<char>('a' + index);
    if (random() % 2 == 0) {
      std::string held(chains[index].size, 0);
      pool.take(chains[index], held.data(), held.size());
      CHECK(held.find_first_not_of(mark) == std::string::npos);
    } else {
      static_cast<void>(pool.append(chains[index], std::string(random() % (2 << 20), mark)));
    }
    pool.trim(now += random() % kSecond);
  }
  for (Chain& chain : chains) pool.clear(chain);
  for (int step = 0; step < 20; step++) pool.trim(now += kSecond);
  CHECK(pool.nextTrim() == kNever);
}
