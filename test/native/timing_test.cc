// What depends on time, on a simulated clock: the timer wheel, and a stage's controllers.
#include <deque>
#include <random>

#include "check.h"
#include "dispatch/controllers.h"
#include "net/timer_wheel.h"

using namespace pentaloop;

namespace {

// One worker that always has a full batch, so that a job waits for the running one and the others in it.
uint32_t batchAfter(BatchController& batch, Micros& now, Micros duration, Micros service) {
  for (const Micros end = now + duration; now < end; now += service) {
    batch.onFull();
    batch.onStart(batch.size() * service, now);
  }
  return batch.size();
}

// A stage with one worker and Poisson arrivals.
class SimulatedStage {
 public:
  struct Outcome {
    Micros p90 = 0;
    size_t served = 0;
    size_t refused = 0;
  };

  explicit SimulatedStage(Micros target) { admission_.setTarget(target); }

  // `load` is the offered work as a multiple of the capacity.
  Outcome run(Micros duration, Micros service, double load) {
    std::exponential_distribution<double> gap(load / service);
    std::vector<Micros> latencies;
    size_t refused = 0;
    for (const Micros end = now_ + duration; now_ < end;) {
      now_ += 1 + static_cast<Micros>(gap(random_));
      for (; !queue_.empty() && std::max(freeAt_, queue_.front()) + service <= now_; queue_.pop_front()) {
        freeAt_ = std::max(freeAt_, queue_.front());
        if (admission_.isStale(freeAt_ - queue_.front())) {
          refused++;
          continue;
        }
        freeAt_ += service;
        latencies.push_back(freeAt_ - queue_.front());
        admission_.onServed(latencies.back(), queue_.size(), freeAt_);
      }
      const bool admitted = admission_.admits(queue_.size(), 1);
      if (admitted) queue_.push_back(now_);
      refused += !admitted;
    }
    std::sort(latencies.begin(), latencies.end());
    return {latencies.at(latencies.size() * 9 / 10), latencies.size(), refused};
  }

 private:
  std::minstd_rand random_{check::seed()};
  AdmissionController admission_;
  std::deque<Micros> queue_;  // when each job came
  Micros now_ = kSecond;
  Micros freeAt_ = 0;
};

}  // namespace

TEST(wheelVisitsEveryConnectionWithinATickOfItsDeadline) {
  std::minstd_rand random(check::seed());
  Micros now = 5000 * kSecond;
  TimerWheel wheel(now);
  std::vector<Connection> connections(20);
  std::vector<Micros> deadlines(connections.size(), kNever);
  int met = 0;
  for (int step = 0; step < 20'000; step++) {
    const size_t index = random() % connections.size();
    if (random() % 8 == 0) {
      wheel.cancel(connections[index]);
      deadlines[index] = kNever;
    } else {
      // Some lie beyond one turn of the wheel.
      const Micros deadline = now + random() % (random() % 2 == 0 ? kSecond : 100 * kSecond);
      wheel.setBy(connections[index], deadline, now);
      deadlines[index] = std::min(deadlines[index], deadline);
    }
    CHECK(wheel.nextDeadline() - TimerWheel::kTick <= *std::min_element(deadlines.begin(), deadlines.end()));
    now += random() % (random() % 200 == 0 ? 70 * kSecond : 50 * kMillisecond);
    wheel.expire(now, [&](Connection& connection) {
      Micros& deadline = deadlines[&connection - connections.data()];
      CHECK(deadline != kNever);
      if (deadline > now) return wheel.setBy(connection, deadline, now);
      deadline = kNever;
      met++;
    });
    for (const Micros deadline : deadlines) CHECK(deadline > now - TimerWheel::kTick);
    CHECK(wheel.nextDeadline() > now);
  }
  for (Connection& connection : connections) wheel.cancel(connection);
  CHECK(met > 1000 && wheel.nextDeadline() == kNever);
}

TEST(batchSettlesWithinTwoSecondsOfEachChangeInTheWork) {
  BatchController batch;
  Micros now = kSecond;
  for (const Micros service : {5, 5000, 100, 20, 400, 50'000}) {
    const uint32_t size = batchAfter(batch, now, 2 * kSecond, service);
    // It holds about the budget, and then stays.
    CHECK(size == 1 || size * service <= BatchController::kBudget);
    CHECK(size == BatchController::kMax || size * service * 2 >= BatchController::kBudget);
    for (int look = 0; look < 20; look++) CHECK(batchAfter(batch, now, BatchController::kWindow, service) == size);
  }
}

TEST(burstEndsSoonBehindSlowJobsAndAtItsLimitBehindQuickOnes) {
  for (const Micros service : {50, 20'000}) {
    BurstController burst;
    Micros now = 10 * kSecond;
    const Micros start = now;
    for (; burst.mayWait(now, now); now += service) burst.onStart(now);
    CHECK(service == 50 ? now - start == BurstController::kLongest : now - start < 1.2 * BurstController::kSlack);
    // An overload stays one for as long as the queues stay full.
    for (const Micros end = now + 5 * kSecond; now < end; now += service) {
      burst.onStart(now);
      CHECK(!burst.mayWait(now, now));
    }
    now += kSecond;
    CHECK(burst.mayWait(now, now));
  }
}

TEST(batchStaysSmallWhileNothingQueues) {
  BatchController batch;
  for (Micros now = 0; now < kSecond; now += 100) batch.onStart(0, now);
  CHECK(batch.size() == 1);
}

TEST(admissionSettlesWithinTwoSecondsOfOverloadAndOfItsEnd) {
  constexpr Micros kTarget = 50 * kMillisecond;
  for (const Micros service : {100, 1000, 5000}) {
    SimulatedStage stage(kTarget);
    for (const double overload : {3.0, 1.3, 10.0}) {
      stage.run(2 * kSecond, service, overload);
      const auto busy = stage.run(kSecond, service, overload);
      CHECK(busy.p90 <= kTarget * 1.1 && busy.served >= 0.85 * kSecond / service && busy.refused > 0);
      stage.run(2 * kSecond, service, 0.4);
      CHECK(stage.run(kSecond, service, 0.4).refused == 0);
    }
  }
}

TEST(admissionWithoutATargetRefusesNothing) { CHECK(SimulatedStage(0).run(kSecond, 5000, 3).refused == 0); }
