#include "memory/queue/ring.h"

#include <poll.h>

#include <algorithm>
#include <future>
#include <random>

#include "check.h"
#include "sys/doorbell.h"
#include "sys/mapping.h"

using namespace pentaloop;

namespace {

constexpr uint32_t kCapacity = 256;

struct SmallRing {
  // A record is its size, then bytes that all tell its number.
  void put(uint32_t size, uint8_t number) { std::memset(producer.at(producer.append(size)) + 4, number, size - 4); }
  bool holds(uint32_t position, uint32_t size, uint8_t number) const {
    const uint8_t* record = consumer.at(position);
    return consumer.sizeAt(position) == size && std::count(record + 4, record + size, number) == size - 4;
  }
  void reclaim() {
    producer.reclaim([](uint32_t) {});
  }

  sys::Mapping memory{Ring::footprint(kCapacity)};
  RingProducer producer{memory.data(), kCapacity};
  RingConsumer consumer{memory.data(), kCapacity};
};

void awaitRing(const sys::Doorbell& bell) {
  pollfd waiter{bell.fd(), POLLIN, 0};
  CHECK(poll(&waiter, 1, 30'000) == 1);
  bell.clear();
}

}  // namespace

TEST(ringShowsOnlyWhatIsPublishedAndFreesOnlyWhatIsRead) {
  SmallRing ring;
  ring.put(128, 1);
  ring.put(121, 2);
  CHECK(!ring.producer.fits(4) && ring.consumer.empty());
  CHECK(!ring.producer.publish() && !ring.consumer.empty());
  ring.reclaim();
  CHECK(!ring.producer.fits(4));
  std::vector<uint32_t> seen;
  CHECK(!ring.consumer.drain([&](uint32_t position) { seen.push_back(position); }));
  CHECK(seen.size() == 2 && ring.holds(seen[0], 128, 1) && ring.holds(seen[1], 121, 2));
  ring.reclaim();
  CHECK(ring.producer.fits(kCapacity));
}

TEST(ringWakesEachSleeperOnce) {
  SmallRing ring;
  CHECK(ring.consumer.sleep());
  ring.put(8, 1);
  CHECK(ring.producer.publish());
  ring.put(8, 2);
  CHECK(!ring.producer.publish() && !ring.consumer.sleep());
  CHECK(ring.producer.awaitSpace() && ring.consumer.drain([](uint32_t) {}));
  CHECK(!ring.consumer.takeWaitingProducer() && !ring.producer.awaitSpace());
}

TEST(ringGoesOnWhenItsCountersWrap) {
  constexpr uint32_t kLarge = 1 << 26;
  const sys::Mapping memory(Ring::footprint(kLarge));
  RingProducer producer(memory.data(), kLarge);
  RingConsumer consumer(memory.data(), kLarge);
  for (uint32_t size = kLarge / 3, count = 0; count < 500; count++, size += 8) {
    CHECK(producer.fits(size));
    producer.append(size);
    std::vector<uint32_t> sizes;
    CHECK(!producer.publish() && !consumer.drain([&](uint32_t at) { sizes.push_back(consumer.sizeAt(at)); }));
    producer.reclaim([&](uint32_t at) { sizes.push_back(producer.sizeAt(at)); });
    CHECK(sizes == std::vector{size, size} && producer.used() == 0);
  }
}

// So small a ring has both sides sleeping all the time.
TEST(threadsPassRecordsThroughARingWithoutLosingAWakeUp) {
  constexpr uint32_t kRecords = 20'000;
  const auto sizeFrom = [](std::minstd_rand& random) -> uint32_t { return 4 + random() % (kCapacity / 2 - 3); };
  SmallRing ring;
  const sys::Doorbell forProducer;
  const sys::Doorbell forConsumer;
  auto producing = std::async(std::launch::async, [&] {
    std::minstd_rand random(check::seed());
    for (uint32_t number = 0; number < kRecords; number++) {
      const uint32_t size = sizeFrom(random);
      for (ring.reclaim(); !ring.producer.fits(size); ring.reclaim()) {
        if (ring.producer.awaitSpace()) awaitRing(forProducer);
      }
      ring.put(size, number);
      if (ring.producer.publish()) forConsumer.ring();
    }
  });
  std::minstd_rand random(check::seed());
  for (uint32_t number = 0; number < kRecords;) {
    if (ring.consumer.sleep()) awaitRing(forConsumer);
    ring.consumer.wake();
    if (ring.consumer.drain([&](uint32_t at) { CHECK(ring.holds(at, sizeFrom(random), number++)); }))
      forProducer.ring();
  }
  producing.get();
}

TEST(ringHidesTheRecordOfAProducerThatDiedWritingIt) {
  SmallRing ring;
  ring.put(16, 1);
  CHECK(!ring.producer.publish());
  std::memset(ring.producer.at(ring.producer.append(64)), 0xee, 30);
  int seen = 0;
  CHECK(!ring.consumer.drain([&](uint32_t position) { seen += ring.holds(position, 16, 1) ? 1 : 100; }));
  CHECK(seen == 1 && ring.consumer.empty() && !ring.producer.foundBroken());
}

TEST(ringShowsNothingOutsideItselfAfterStrayWrites) {
  std::mt19937 random(check::seed());
  int broken = 0;
  for (int round = 0; round < 5000; round++) {
    SmallRing ring;
    for (uint8_t number = 0; number < 4; number++) ring.put(4 + random() % 50, number);
    CHECK(!ring.producer.publish());
    const uint32_t stray = random() % 2 == 0 ? random() : random() % (2 * kCapacity);
    RingControl& control = ring.consumer.control();
    if (round % 3 == 0) control.tail = stray;
    if (round % 3 == 1) control.head = stray;
    if (round % 3 == 2) std::memcpy(ring.consumer.at(random() % 16 * kRecordAlign), &stray, sizeof stray);
    const auto visit = [&](uint32_t position) {
      const uint32_t size = ring.consumer.sizeAt(position);
      CHECK(size >= 4 && size <= kCapacity - position % kCapacity);
    };
    const bool wakes = ring.consumer.drain(visit);
    // The other side is woken to see it, and this one no longer finds work there.
    CHECK(wakes == ring.producer.foundBroken() && ring.consumer.empty());
    ring.producer.reclaim(visit);
    broken += wakes ? 1 : 0;
  }
  CHECK(broken > 1000);
}
