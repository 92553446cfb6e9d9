// Lets connections outlive a supervised process. The process sends its supervisor a duplicate of each socket, and notes
// in shared memory how that stands. So a request costs a few stores, and the record is there however the process ends.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <unordered_map>
#include <vector>

#include "run/exchanges.h"
#include "sys/mapping.h"

namespace pentaloop::run {

// Zero is the start of each field.
struct LedgerMemory {
  static constexpr int kEntries = 1 << 20;
  static constexpr uint32_t kHeld = 1;

  struct Entry {
    // Even, and another for each socket that has this descriptor in turn; 0 once it has closed. The keeper adds kHeld,
    // and is from then on told of the close. Both sides change it in one step, so exactly one of them is first.
    std::atomic<uint32_t> ticket;
    // The keeper reads it only after the process has died, so it needs no order.
    std::atomic<Standing> standing;
  };

  // The descriptor that is being read, or 0. A process is killed as a system call returns, with the bytes consumed.
  std::atomic<int> reading;
  std::atomic<bool> timedOut;
  Entry entries[kEntries];  // by descriptor
};

// The supervised process's side. All but markTimedOut() are for its main thread.
class Ledger {
 public:
  // Once in a process. It is never destroyed: the socket's closing tells the keeper that the process has died.
  static void open(int socket);
  // Null unless the process is supervised.
  static Ledger* get();

  // False if it has no entry. The calls that follow are only for one that has.
  bool add(int fd, Standing standing);
  // Sends the keeper those that have been added, in one message. Call it before any is read or closed.
  void flush();
  // False if the keeper could not be sent it.
  bool isSent(int fd) { return memory().entries[fd].ticket != 0; }
  void set(int fd, Standing standing) { memory().entries[fd].standing.store(standing, std::memory_order_relaxed); }
  void setReading(int fd) { memory().reading.store(fd, std::memory_order_relaxed); }
  bool isHeld(int fd) { return (memory().entries[fd].ticket & LedgerMemory::kHeld) != 0; }
  // Either of these ends the entry. One that is handed on must be held and idle. False if it has to stay for now.
  void remove(int fd);
  bool handOn(int fd);
  void markTimedOut() { memory().timedOut = true; }

 private:
  explicit Ledger(int socket);
  LedgerMemory& memory() { return *reinterpret_cast<LedgerMemory*>(mapping_.data()); }

  const int socket_;
  const sys::Fd shared_;
  const sys::Mapping mapping_;
  std::vector<int> unsent_;
  uint32_t lastTicket_ = 0;
};

// The supervisor's side, on a thread of its own. It touches no socket while the process lives.
class Keeper {
 public:
  struct Left {
    sys::Fd fd;
    Standing standing;
  };
  struct News {
    std::vector<Left> left;  // by the process: handed on, or at its death
    bool ended = false;
    bool timedOut = false;
  };

  // The thread calls `onNews`, which must not block.
  Keeper(sys::Fd socket, std::function<void()> onNews);
  Keeper(const Keeper&) = delete;
  ~Keeper();
  News takeNews();

 private:
  void run();
  bool read(std::vector<Left>& left);
  void settle(std::vector<Left>& left);
  LedgerMemory& memory() { return *reinterpret_cast<LedgerMemory*>(mapping_->data()); }

  const sys::Fd socket_;
  const std::function<void()> onNews_;
  std::optional<sys::Mapping> mapping_;
  std::unordered_map<int, sys::Fd> held_;  // by the process's descriptor
  std::mutex mutex_;
  News news_;
  std::thread thread_;
};

}  // namespace pentaloop::run
