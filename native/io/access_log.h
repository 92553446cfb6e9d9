// One loop's access log: a line in the Common Log Format for each reply, and then the milliseconds it took.
//
//     ::1 - - [25/Dec/2026:20:00:00 +0000] "GET /users/7 HTTP/1.1" 200 13 0.142
#pragma once

#include <ctime>
#include <optional>

#include "io/log_writer.h"
#include "sys/address.h"

namespace pentaloop::io {

class AccessLog {
 public:
  // What is kept of a request until its reply. Reuse one, and it allocates nothing.
  struct Request {
    void assign(std::string_view method, std::string_view target, std::string_view version, Micros now);

    std::string line;  // escaped; empty for a request that could not be read
    Micros startedAt = 0;
  };

  struct Reply {
    int status = 0;
    std::optional<uint64_t> bodyBytes;  // unknown for a stream
    Micros now = 0;
    std::time_t date = std::time(nullptr);
  };

  // Throws if a file cannot be opened.
  explicit AccessLog(const LogOptions& options, std::function<void(int)> onFailure = {});
  AccessLog(const AccessLog&) = delete;
  // Delivers what is left, and waits about a second at most.
  ~AccessLog() { finish(); }
  // The same. Returns how many lines that write() took have not been delivered.
  uint64_t finish();

  // Never waits. False if the line was dropped.
  bool write(const sys::Peer& peer, const Request& request, const Reply& reply);

 private:
  void setDate(std::time_t date);

  const std::shared_ptr<LogWriter> writer_;
  uint64_t refused_ = 0;
  bool finished_ = false;
  std::string line_;
  std::time_t date_ = -1;
  char dateText_[96]{};
};

}  // namespace pentaloop::io
