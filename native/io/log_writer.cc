#include "io/log_writer.h"

#include <poll.h>

#include <algorithm>

#include "sys/output.h"

namespace pentaloop::io {
namespace {

constexpr Micros kFirstRetry = 10 * kMillisecond;
constexpr Micros kSlowestRetry = kSecond;

}  // namespace

LogWriter::LogWriter(const LogOptions& options, std::function<void(int)> onFailure)
    : options_(options),
      onFailure_(std::move(onFailure)),
      target_(options.destination, [this](int fd, Micros deadline) { return wait(fd, deadline); }) {}

bool LogWriter::write(std::string_view record) {
  if (record.empty()) return true;
  std::unique_lock lock(mutex_);
  if (closeBy_ != kNever || record.size() > options_.maxBytes - heldBytes_) {
    progress_.dropped++;
    return false;
  }
  filling_.bytes.append(record);
  filling_.ends.push_back(filling_.bytes.size());
  heldBytes_ += record.size();
  progress_.accepted++;
  // The thread is woken twice per batch at most: to start the clock, and when the batch is full.
  const bool full = filling_.bytes.size() >= options_.flushBytes;
  if (dueAt_ == 0 || (dueAt_ != kNever && !full)) return true;
  dueAt_ = full ? 0 : sys::now() + options_.flushAfter;
  lock.unlock();
  doorbell.ring();
  return true;
}

void LogWriter::flush() {
  const std::lock_guard lock(mutex_);
  flushUpTo_ = progress_.accepted;
  if (filling_.ends.empty()) return;
  dueAt_ = 0;
  doorbell.ring();
}

void LogWriter::close(Micros grace) {
  const std::lock_guard lock(mutex_);
  closeBy_ = std::min(closeBy_, sys::now() + grace);
  doorbell.ring();
}

LogWriter::Progress LogWriter::progress() {
  const std::lock_guard lock(mutex_);
  return progress_;
}

Micros LogWriter::closeDeadline() {
  const std::lock_guard lock(mutex_);
  return closeBy_;
}

void LogWriter::run() {
  while (takeBatch() && deliverBatch()) {
  }
  target_.close();
  std::unique_lock lock(mutex_);
  const uint64_t dropped = progress_.dropped += progress_.accepted - progress_.settled;
  progress_.settled = progress_.accepted;
  lock.unlock();
  // From here, since no JavaScript runs any more after process.exit().
  if (dropped == 0 || !options_.reportsLoss) return;
  sys::writeAtOnce(STDERR_FILENO,
                   "pentaloop: a logger could not deliver " + std::to_string(dropped) + " of its records\n");
}

// Sleeps until a batch is due. False when the log is closed and empty.
bool LogWriter::takeBatch() {
  sending_.bytes.clear();
  sending_.ends.clear();
  nextRecord_ = sentBytes_ = 0;
  for (;;) {
    std::unique_lock lock(mutex_);
    const int timeoutMs = sys::timeoutMs(dueAt_, sys::now());
    if (timeoutMs == 0 || closeBy_ != kNever) {
      std::swap(filling_, sending_);
      dueAt_ = kNever;
      return !sending_.ends.empty();
    }
    lock.unlock();
    pollfd bell{doorbell.fd(), POLLIN, 0};
    if (poll(&bell, 1, timeoutMs) > 0) doorbell.clear();
  }
}

// Tries until the batch is out. False if the log was closed and that failed.
bool LogWriter::deliverBatch() {
  for (Micros pause = kFirstRetry;; pause = std::min(2 * pause, kSlowestRetry)) {
    const bool lastTry = closeDeadline() != kNever;
    int result = target_.prepare();
    while (result == 0 && nextRecord_ < sending_.ends.size()) result = sendChunk();
    if (result == 0) return true;
    {
      const std::lock_guard lock(mutex_);
      progress_.error = -result;
    }
    // One failure may only be a collector that restarts.
    if (onFailure_ && (pause == 2 * kFirstRetry || (lastTry && pause == kFirstRetry))) onFailure_(-result);
    if (lastTry || sys::now() >= closeDeadline()) return false;
    // A record that was cut short goes again from its start.
    sentBytes_ = nextRecord_ == 0 ? 0 : sending_.ends[nextRecord_ - 1];
    wait(-1, sys::now() + pause);
  }
}

// Sends whole records, as many as the target takes at once. 0 or -errno.
int LogWriter::sendChunk() {
  const auto first = sending_.ends.begin() + nextRecord_;
  const auto after = [&](size_t bytes) { return std::upper_bound(first, sending_.ends.end(), sentBytes_ + bytes); };
  const auto end = std::max(first + 1, after(std::min(target_.chunkBytes(), sending_.bytes.size())));
  const ssize_t sent = target_.send(std::string_view(sending_.bytes).substr(sentBytes_, end[-1] - sentBytes_));
  if (sent == -EMSGSIZE) {
    sentBytes_ = end[-1];
    settle(end - first, false);
    return 0;
  }
  if (sent < 0) return sent;
  sentBytes_ += sent;
  settle(after(0) - first, true);
  return 0;
}

void LogWriter::settle(size_t records, bool delivered) {
  if (records == 0) return;
  const size_t start = nextRecord_ == 0 ? 0 : sending_.ends[nextRecord_ - 1];
  nextRecord_ += records;
  std::unique_lock lock(mutex_);
  const bool awaited = progress_.settled < flushUpTo_;
  heldBytes_ -= sending_.ends[nextRecord_ - 1] - start;
  progress_.settled += records;
  progress_.error = delivered ? 0 : EMSGSIZE;
  if (!delivered) progress_.dropped += records;
  lock.unlock();
  if (awaited) notify();
}

// Without a descriptor this is a pause, which closing the log cuts short.
bool LogWriter::wait(int fd, Micros deadline) {
  for (;;) {
    const Micros closeBy = closeDeadline();
    const int timeoutMs = sys::timeoutMs(std::min(deadline, closeBy), sys::now());
    if (fd < 0 && closeBy != kNever) return false;
    pollfd watched[] = {{fd, POLLOUT, 0}, {doorbell.fd(), POLLIN, 0}};
    poll(watched, std::size(watched), timeoutMs);
    if (watched[0].revents) return true;
    if (timeoutMs == 0) return false;
    if (watched[1].revents) doorbell.clear();
  }
}

}  // namespace pentaloop::io
