// A log that never makes its writer wait: records gather in a bounded buffer, and a thread delivers them.
#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "io/background.h"
#include "io/log_target.h"

namespace pentaloop::io {

struct LogOptions {
  LogDestination destination;
  size_t flushBytes = 0;
  Micros flushAfter = 0;
  size_t maxBytes = 0;
  bool reportsLoss = false;  // says on standard error how many records it has dropped, when it ends
};

class LogWriter final : public Background {
 public:
  // Records are counted in the order of write().
  struct Progress {
    uint64_t accepted = 0;
    uint64_t settled = 0;  // of the accepted: handed to the kernel, or given up
    uint64_t dropped = 0;  // refused, or given up
    int error = 0;         // the errno value of the last attempt to deliver, if it failed
  };

  // `onFailure` gets the errno value when deliveries begin to fail, on the log's thread.
  explicit LogWriter(const LogOptions& options, std::function<void(int)> onFailure = {});

  // Returns false, and counts a drop, if the record would take the buffer past its limit.
  bool write(std::string_view record);

  // Delivers what has been written without waiting for more, and notifies as that goes on.
  void flush();

  // Refuses further records. The rest get one more connection and `grace`, and are then dropped.
  void close(Micros grace);
  void stop() override { close(kSecond); }

  Progress progress();

 private:
  struct Batch {
    std::string bytes;
    std::vector<uint32_t> ends;  // of each record
  };

  void run() override;
  bool takeBatch();
  bool deliverBatch();
  int sendChunk();
  void settle(size_t records, bool delivered);
  bool wait(int fd, Micros deadline);
  Micros closeDeadline();

  const LogOptions options_;
  const std::function<void(int)> onFailure_;
  LogTarget target_;

  // The thread's own. The two batches swap, so once they have grown, writing allocates nothing.
  Batch sending_;
  size_t nextRecord_ = 0;
  size_t sentBytes_ = 0;

  std::mutex mutex_;
  Batch filling_;
  Micros dueAt_ = kNever;  // when `filling_` has to go
  size_t heldBytes_ = 0;   // unsettled, in both batches
  uint64_t flushUpTo_ = 0;
  Micros closeBy_ = kNever;
  Progress progress_;
};

}  // namespace pentaloop::io
