// A module for rings.test.mjs: a thread that copies each record from one ring to another, with the engine's own ring.
#include <node_api.h>

#include <array>
#include <chrono>
#include <thread>

#include "memory/queue/record.h"
#include "memory/queue/ring.h"

using namespace pentaloop;

namespace {

using Word = std::atomic<uint32_t>;

// The words that the test shares with the thread. One word for each record follows them, set if it was taken back.
enum Slot : uint8_t { kCapacity, kStart, kCount, kTakesBack, kProducerBell, kConsumerBell, kDone, kTakenBack };

class Echo {
 public:
  Echo(uint8_t* from, uint8_t* to, Word* words)
      : from_(from, words[kCapacity]), to_(to, words[kCapacity]), words_(words) {
    // A producer has to get there by itself, since it keeps its own counters.
    for (RingConsumer skipper(to, to_.capacity()); to_.tail() != words[kStart]; to_.reclaim([](uint32_t) {})) {
      to_.append(to_.capacity() / 2);
      std::ignore = to_.publish();
      std::ignore = skipper.drain([](uint32_t) {});
    }
    from_.control().head = from_.control().tail = to_.tail();
  }

  void run() {
    while (copied_ < words_[kCount]) {
      if (from_.sleep()) sleepOn(from_.control().consumerAsleep);
      from_.wake();
      if (from_.drain([this](uint32_t position) { copy(position); })) words_[kProducerBell] = 1;
    }
    words_[kDone] = 1;
  }

 private:
  // Only the taking of its flag ends a sleep, so a lost wake-up hangs.
  static void sleepOn(const Word& flag) {
    while (flag != 0) std::this_thread::sleep_for(std::chrono::microseconds(20));
  }

  void copy(uint32_t position) {
    const uint32_t size = from_.sizeAt(position);
    for (to_.reclaim([](uint32_t) {}); !to_.fits(size); to_.reclaim([](uint32_t) {})) {
      if (to_.awaitSpace()) sleepOn(to_.control().producerWaiting);
    }
    uint8_t* bytes = to_.at(to_.append(size));
    std::memcpy(bytes, from_.at(position), size);
    if (to_.publish()) words_[kConsumerBell] = 1;
    if (words_[kTakesBack] != 0 && copied_ % 3 == 0) takeBack(*reinterpret_cast<Record*>(bytes));
    copied_++;
  }

  void takeBack(Record& record) {
    // Now and then the other side gets a head start.
    if (copied_ % 90 == 0) std::this_thread::sleep_for(std::chrono::microseconds(50));
    Claim queued = Claim::kQueued;
    words_[kTakenBack + copied_] = record.claim().compare_exchange_strong(queued, Claim::kTakenBack);
  }

  RingConsumer from_;
  RingProducer to_;
  Word* words_;
  uint32_t copied_ = 0;
};

// echo(from, to, words), all typed arrays. They are kept for good, since the thread outlives a test that fails.
napi_value echo(napi_env env, napi_callback_info info) {
  std::array<napi_value, 3> arguments{};
  std::array<void*, 3> data{};
  size_t count = arguments.size();
  napi_get_cb_info(env, info, &count, arguments.data(), nullptr, nullptr);
  for (size_t i = 0; i < count; i++) {
    napi_ref kept = nullptr;
    napi_create_reference(env, arguments[i], 1, &kept);
    napi_get_typedarray_info(env, arguments[i], nullptr, nullptr, &data[i], nullptr, nullptr);
  }
  std::thread(&Echo::run,
              Echo(static_cast<uint8_t*>(data[0]), static_cast<uint8_t*>(data[1]), static_cast<Word*>(data[2])))
      .detach();
  return nullptr;
}

}  // namespace

NAPI_MODULE_INIT() {
  napi_create_function(env, "echo", NAPI_AUTO_LENGTH, echo, nullptr, &exports);
  return exports;
}
