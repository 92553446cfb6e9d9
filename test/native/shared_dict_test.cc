#include "memory/shared_dict.h"

#include <sys/wait.h>

#include <csignal>
#include <random>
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
  const Micros expiresAt = choice == 2 ? sys::now() + 20 : kNever;
  return dict.set(key, {DictValue::kBytes, 0, wholeValue(random())}, expiresAt) == SharedDict::kDone;
}

// An entry of this size needs every block, so it fits only if none is lost and none is listed twice.
bool hasAllItsBlocks(SharedDict& dict) {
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
  for (int round = 0; round < 150; round++) {
    dict.remove("started");
    std::mt19937 childs(random());
    const pid_t child = sys::check(fork(), "fork");
    if (child == 0) {
      SharedDict own(memory.get());
      // It goes on until it is killed, however late that is, or is left an orphan.
      for (uint32_t i = 0; churn(own, childs); i++) {
        if (i % 16 == 0) own.set("started", {});
        if (i % 4096 == 0 && getppid() != parent) break;
      }
      _exit(1);
    }
    std::string storage;
    for (int i = 0; i < 50'000 && !dict.get("started", storage); i++) usleep(200);
    usleep(random() % 300);
    kill(child, SIGKILL);
    // Half of the time its lock is met while it is dying or a zombie, and otherwise once it has gone.
    int status = 0;
    if (round % 2 == 0) waitpid(child, &status, 0);
    if (round % 4 == 0) dict.recover();
    for (int key = 0; key < kDictKeys; key++) CHECK(isWholeOrMissing(dict, std::to_string(key)));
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
  dict.set("oldest", {DictValue::kText, 0, third});
  dict.set("expired", {DictValue::kText, 0, third}, sys::now() - 1);
  dict.set("newest", {DictValue::kText, 0, third});
  std::string storage;
  CHECK(dict.get("oldest", storage) && dict.get("newest", storage));
}
