#include "memory/shared_dict.h"

#include <sys/wait.h>

#include <csignal>
#include <random>
#include <set>
#include <thread>

#include "check.h"
#include "memory/siphash.h"

using namespace pentaloop;

namespace {

constexpr size_t kDictBytes = 64 << 10;
constexpr int kDictKeys = 300;

// The first byte gives the size and all the other bytes, so a torn value shows.
std::string wholeValue(uint8_t tag) { return std::string(1 + tag * 4, static_cast<char>(tag)); }

bool isWholeOrMissing(SharedDict& dict, const std::string& key) {
  std::string storage;
  return !dict.get(key, storage) || (!storage.empty() && storage == wholeValue(storage[0]));
}

// One random call, on more keys than fit.
bool churn(SharedDict& dict, std::mt19937& random) {
  const std::string key = std::to_string(random() % kDictKeys);
  const uint32_t choice = random() % 8;
  if (choice == 0) return isWholeOrMissing(dict, key);
  if (choice == 1) {
    dict.remove(key);
    return true;
  }
  const Micros expiresAt = choice <= 5 ? sys::now() + (Micros{1} << random() % 24) : kNever;
  const auto store = choice == 2 ? &SharedDict::add : &SharedDict::set;
  return (dict.*store)(key, {DictValue::kBytes, 0, wholeValue(random())}, expiresAt) != SharedDict::kTooLarge;
}

bool has(SharedDict& dict, const std::string& key) {
  std::string storage;
  return dict.get(key, storage).has_value();
}

// An entry of this size needs every block, so it fits only if none is lost and none is listed twice.
bool hasAllItsBlocks(SharedDict& dict) {
  for (int key = 0; key < kDictKeys; key++) dict.remove(std::to_string(key));
  for (const char* key : {"started", "kept"}) dict.remove(key);
  std::string value(kDictBytes, 0);
  std::mt19937 random(check::seed());
  for (char& byte : value) byte = static_cast<char>(random());
  while (dict.set("all", {DictValue::kBytes, 0, value}) == SharedDict::kTooLarge) value.pop_back();
  std::string storage;
  return dict.get("all", storage) && storage == value && value.size() > kDictBytes * 3 / 4;
}

}  // namespace

// The figures are CPython's hash() of these bytes under PYTHONHASHSEED=0, which is SipHash-1-3 with no key.
TEST(sipHashAgreesWithAnotherImplementation) {
  CHECK(sipHash(0, 0, "abc") == 0xc03bc3a0042630f2);
  CHECK(sipHash(0, 0, "12345678") == 0x3489982430560a87);
  CHECK(sipHash(0, 0, "the quick brown fox jumps") == 0xc98b97e4f70042);
}

TEST(dictSurvivesProcessesKilledMidWrite) {
  const sys::Fd memory = sys::createSharedMemory(kDictBytes);
  SharedDict dict(memory.get());
  std::mt19937 random(check::seed());
  const pid_t parent = getpid();
  dict.set("kept", {DictValue::kBytes, 0, wholeValue(100)});
  for (int round = 0; round < 150; round++) {
    dict.set("started", {DictValue::kNumber, 0, {}});
    std::mt19937 childs(random());
    const pid_t child = sys::check(fork(), "fork");
    if (child == 0) {
      SharedDict own(memory.get());
      // It goes on until it is killed, however late that is, or is left an orphan.
      for (uint32_t i = 0; churn(own, childs); i++) {
        if (i % 16 == 0) own.set("started", {DictValue::kNumber, 1, {}});
        own.set("kept", {DictValue::kBytes, 0, wholeValue(childs())});
        if (i % 4096 == 0 && getppid() != parent) break;
      }
      _exit(1);
    }
    std::string storage;
    for (int i = 0; i < 50'000 && dict.get("started", storage).value_or(DictValue{}).number == 0; i++) usleep(200);
    usleep(random() % 300);
    kill(child, SIGKILL);
    // Half of the time its lock is met while it is dying or a zombie, and otherwise once it has gone.
    int status = 0;
    if (round % 2 == 0) waitpid(child, &status, 0);
    if (round % 4 == 0) dict.recover();
    for (int key = 0; key < kDictKeys; key++) CHECK(isWholeOrMissing(dict, std::to_string(key)));
    CHECK(has(dict, "kept") && isWholeOrMissing(dict, "kept"));
    if (round % 2 == 1) waitpid(child, &status, 0);
    CHECK(WIFSIGNALED(status));
  }
  CHECK(hasAllItsBlocks(dict));
}

TEST(threadsShareADict) {
  SharedDict dict(sys::createSharedMemory(kDictBytes).get());
  std::atomic<int> faults = 0;
  std::vector<std::thread> threads(3);
  uint32_t seed = check::seed();
  for (std::thread& thread : threads) {
    thread = std::thread([&, seed = seed++] {
      std::mt19937 random(seed);
      for (int i = 0; i < 10'000; i++) faults += !churn(dict, random);
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(faults == 0);
  CHECK(hasAllItsBlocks(dict));
}

TEST(dictEvictsAnExpiredEntryBeforeALiveOne) {
  SharedDict dict(sys::createSharedMemory(SharedDict::kMinBytes).get());
  const std::string third(1100, 'x');
  dict.declareCache();
  dict.set("oldest", {DictValue::kText, 0, third});
  dict.set("expired", {DictValue::kText, 0, third}, sys::now() - 1);
  dict.set("newest", {DictValue::kText, 0, third});
  std::string storage;
  CHECK(dict.get("oldest", storage) && dict.get("newest", storage));
}

// With a clock of its own, against a plain list.
TEST(dictFindsAnExpiredEntryWheneverThereIsOne) {
  struct Memory {
    Journal journal;
    ExpiryLists lists;
    ExpiryLists::Item items[200];
  };
  const auto memory = std::make_unique<Memory>();
  auto& [journal, lists, items] = *memory;
  std::set<ExpiryLists::Item*> listed;
  std::mt19937_64 random(check::seed());
  const auto span = [&](int bits) { return static_cast<Micros>(random() % (uint64_t{1} << random() % bits)); };
  Micros now = 1000;
  for (int step = 0; step < 20'000; step++, now += span(20), journal.commit()) {
    ExpiryLists::Item& item = items[random() % std::size(items)];
    if (listed.erase(&item)) {
      lists.remove(journal, item);
    } else {
      item.expiresAt = step % 10 == 0 ? kNever : now - 5 + span(30);
      lists.add(journal, item);
      listed.insert(&item);
    }
    if (step % 3 != 0) continue;
    while (ExpiryLists::Item* found = lists.findExpired(journal, now)) {
      CHECK(found->expiresAt <= now && listed.erase(found));
      lists.remove(journal, *found);
      journal.commit();
    }
    for (const ExpiryLists::Item* left : listed) CHECK(left->expiresAt > now);
  }
}

TEST(dictKeepsLocksAndEntriesWithoutATtl) {
  SharedDict dict(sys::createSharedMemory(kDictBytes).get());
  std::mt19937 random(check::seed());
  CHECK(dict.set("balance", {}) == SharedDict::kDone);
  CHECK(dict.add("lock", {}, sys::now() + 3600 * kSecond) == SharedDict::kDone);
  for (int i = 0; i < 20'000; i++) CHECK(churn(dict, random));
  CHECK(has(dict, "balance") && has(dict, "lock"));
}
