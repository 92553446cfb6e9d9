#pragma once

#include <cstdint>

namespace pentaloop {

// Whether a loop keeps up with its inbox, judged at regular looks from the messages sent and the messages read.
class Pace {
 public:
  // Better first. A loop between two long handlers reads its messages too, so it has to show that it does so in time.
  enum Rank : uint8_t { kPrompt, kRecovering, kLate };

  Rank rank() const { return rank_; }

  void judge(double received) {
    if (received < due_) {
      rank_ = kLate;
    } else if (rank_ == kLate) {
      rank_ = kRecovering;
    } else if (tested_) {
      rank_ = kPrompt;
    }
  }

  // All that has been `sent` must be read by the next look.
  void expect(double sent, bool probed) {
    due_ = sent;
    tested_ = probed;
  }

 private:
  double due_ = 0;
  bool tested_ = false;
  Rank rank_ = kPrompt;
};

}  // namespace pentaloop
