// A destination's controllers. They are pure: time is an argument, so tests run them on a simulated clock.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "sys/clock.h"

namespace pentaloop {

// Decides how many jobs a worker is handed ahead. Many save wake-ups. But a job that has been handed out waits
// behind those before it and can no longer be shed, so a batch should hold about kBudget of work.
class BatchController {
 public:
  static constexpr uint32_t kMax = 256;
  static constexpr Micros kBudget = 2 * kMillisecond;
  static constexpr Micros kWindow = 10 * kMillisecond;

  uint32_t size() const { return size_; }

  // Work had to stay in the stage's queue, because every worker had a full batch.
  void onFull() { full_ = true; }

  // A job started, `waited` after it was handed out.
  void onStart(Micros waited, Micros now) {
    total_ += waited;
    count_++;
    if (now - windowAt_ < kWindow) return;
    const Micros mean = total_ / count_;
    if (mean > kBudget) {
      size_ = std::max<Micros>(1, size_ * kBudget / mean);
    } else if (full_ && mean * 2 <= kBudget) {
      size_ = std::min(kMax, size_ * 2);
    }
    total_ = count_ = 0;
    full_ = false;
    windowAt_ = now;
  }

 private:
  uint32_t size_ = 1;
  uint32_t count_ = 0;
  Micros total_ = 0;
  Micros windowAt_ = 0;
  bool full_ = false;
};

// Tells a burst from an overload, while every worker's queue is full. In a burst, new work waits with its client.
// That goes on for as long as jobs start faster than one in kStep, and for kLongest at most. Then it is refused, until
// the queues have had room for a while.
class BurstController {
 public:
  static constexpr Micros kStep = kMillisecond;
  static constexpr Micros kSlack = 200 * kMillisecond;  // for a worker that has lost its CPU, or collects garbage
  static constexpr Micros kLongest = 2 * kSecond;

  void onStart(Micros now) {
    if (until_ >= now) until_ = std::min(until_ + kStep, now + kSlack);
  }

  // `progressAt` is when a worker with a queue last moved.
  bool mayWait(Micros progressAt, Micros now) {
    if (now - std::exchange(fullAt_, now) > kSlack) {
      beganAt_ = now;
      until_ = progressAt + kSlack;
    }
    return now < std::min(until_, beganAt_ + kLongest);
  }

 private:
  Micros beganAt_ = 0;
  Micros fullAt_ = 0;
  Micros until_ = 0;
};

// Holds the 90th percentile of the time that jobs spend in a stage by limiting how many are in it. By Little's
// law that time is proportional to their number, whether they wait for a worker or for something that the
// handler awaits. So the limit can be scaled by the error, and needs no estimate of capacity.
class AdmissionController {
 public:
  static constexpr Micros kWindow = 100 * kMillisecond;
  static constexpr double kUnlimited = 1 << 20;

  // 0 admits everything.
  void setTarget(Micros target) {
    if (target != target_) limit_ = kUnlimited;
    target_ = target;
  }

  // Two jobs for each worker are always let in: that keeps it busy, and the measurements coming.
  bool admits(uint32_t population, uint32_t workers) const {
    return target_ == 0 || population < 2 * workers || population < limit_;
  }

  // Catches the queue that builds up before the limit has come down.
  bool isStale(Micros waited) const { return target_ != 0 && waited > target_; }

  // `population` includes the job.
  void onServed(Micros latency, uint32_t population, Micros now) {
    if (target_ == 0) return;
    samples_[count_++ % samples_.size()] = latency;
    peak_ = std::max(peak_, population);
    // A change shows only in jobs admitted after it.
    if (now - windowAt_ < std::max(kWindow, 2 * target_)) return;
    const size_t count = std::min<size_t>(count_, samples_.size());
    const auto p90 = samples_.begin() + count * 9 / 10;
    std::nth_element(samples_.begin(), p90, samples_.begin() + count);
    const double scale = 0.9 * target_ / std::max<Micros>(*p90, 1);
    if (*p90 > target_) {
      limit_ = std::max(1.0, std::min<double>(limit_, peak_) * std::max(scale, 0.25));
    } else if (scale > 1.1) {
      limit_ = std::min(kUnlimited, limit_ * std::min(scale, 1.5));
    }
    count_ = peak_ = 0;
    windowAt_ = now;
  }

 private:
  Micros target_ = 0;
  double limit_ = kUnlimited;
  Micros windowAt_ = 0;
  uint32_t count_ = 0;
  uint32_t peak_ = 0;
  std::array<Micros, 128> samples_{};  // the window's latest
};

}  // namespace pentaloop
