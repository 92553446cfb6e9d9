#include "io/standard_stream.h"

#include <sys/stat.h>

#include "io/background.h"
#include "sys/output.h"

namespace pentaloop::io {
namespace {

constexpr size_t kBehindBytes = 1 << 20;
// Output is dropped only past this, and only for a reader that has taken nothing for kStoppedAfter.
constexpr size_t kMostHeldBytes = 16 << 20;
constexpr Micros kStoppedAfter = 5 * kSecond;
constexpr int kCourierWaitMs = 100;

bool shareDestination() {
  struct stat out {};
  struct stat err {};
  return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 && out.st_dev == err.st_dev &&
         out.st_ino == err.st_ino && out.st_ino != 0;
}

}  // namespace

// Runs until nothing is held. At exit it goes on only while the reader does.
class StandardStream::Courier final : public Background {
 public:
  explicit Courier(StandardStream& stream) : stream_(stream) {}
  void stop() override { stopping_ = true; }

 private:
  void run() override {
    while (stream_.deliver()) {
      if (!sys::awaitWritable(stream_.fd(), kCourierWaitMs) && stopping_) return;
    }
  }

  StandardStream& stream_;
  std::atomic<bool> stopping_ = false;
};

StandardStream::StandardStream(int fd) : fd_(fd), terminal_(sys::reopenTerminal(fd)) {}

StandardStream& StandardStream::of(int fd) {
  // Never destroyed: other threads write while the process exits.
  static StandardStream& out = *new StandardStream(STDOUT_FILENO);
  static StandardStream& err = shareDestination() ? out : *new StandardStream(STDERR_FILENO);
  return fd == STDOUT_FILENO ? out : err;
}

void StandardStream::write(std::string_view bytes) {
  const std::lock_guard lock(mutex_);
  if (held_.empty()) {
    bytes.remove_prefix(send(bytes));
    if (!bytes.empty()) movedAt_ = sys::now();
  }
  if (bytes.empty()) return;
  if (heldBytes_ > kMostHeldBytes && isStopped()) {
    droppedBytes_ += bytes.size();
    return;
  }
  held_.emplace_back(bytes);
  heldBytes_ += bytes.size();
  if (hasCourier_) return;
  try {
    std::make_shared<Courier>(*this)->start("pentaloop-out");
    hasCourier_ = true;
  } catch (const sys::SystemError&) {
    // The process lacks descriptors or threads, so the next write tries again.
    return;
  }
}

bool StandardStream::isBehind() {
  const std::lock_guard lock(mutex_);
  return heldBytes_ > kBehindBytes && !isStopped();
}

size_t StandardStream::heldBytes() {
  const std::lock_guard lock(mutex_);
  return heldBytes_;
}

bool StandardStream::isStopped() const { return sys::now() - movedAt_ > kStoppedAfter; }

// Returns how much is dealt with. That is all of it if the reader has gone or the disk is full.
size_t StandardStream::send(std::string_view bytes) {
  size_t sent = 0;
  while (sent < bytes.size()) {
    const ssize_t result = sys::writeAtOnce(fd(), bytes.substr(sent));
    if (result == -EAGAIN || result == 0) break;
    sent = result < 0 ? bytes.size() : sent + result;
  }
  return sent;
}

// Sends what the descriptor takes. False, which ends the courier, once nothing is held.
bool StandardStream::deliver() {
  const std::lock_guard lock(mutex_);
  while (!held_.empty()) {
    const size_t sent = send(std::string_view(held_.front()).substr(sentBytes_));
    if (sent > 0) movedAt_ = sys::now();
    if (sent > 0 && droppedBytes_ > 0) {
      const std::string count = std::to_string(std::exchange(droppedBytes_, 0));
      heldBytes_ += held_.emplace_back("pentaloop: " + count + " bytes were dropped here, as nobody read.\n").size();
    }
    heldBytes_ -= sent;
    sentBytes_ += sent;
    if (sentBytes_ < held_.front().size()) return true;
    held_.pop_front();
    sentBytes_ = 0;
  }
  return hasCourier_ = false;
}

void report(const std::string& text) { StandardStream::of(STDERR_FILENO).write("pentaloop: " + text + ".\n"); }

}  // namespace pentaloop::io
