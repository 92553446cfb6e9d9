// Standard output and error, for every thread of the process. A write never waits and never fails: what the
// descriptor does not take at once is kept, in order, and a thread delivers it.
#pragma once

#include <deque>
#include <mutex>
#include <string>
#include <string_view>

#include "sys/clock.h"
#include "sys/fd.h"

namespace pentaloop::io {

class StandardStream {
 public:
  // Of descriptor 1 or 2. Where both lead to one place they are one stream, so that their lines keep their order.
  static StandardStream& of(int fd);

  void write(std::string_view bytes);

  // Whether a writer that can wait should. Not for a reader that has stopped, as that might be for ever.
  bool isBehind();
  size_t heldBytes();

 private:
  class Courier;

  explicit StandardStream(int fd);
  int fd() const { return terminal_ ? terminal_.get() : fd_; }
  bool isStopped() const;
  size_t send(std::string_view bytes);
  bool deliver();

  const int fd_;
  const sys::Fd terminal_;

  std::mutex mutex_;
  std::deque<std::string> held_;
  size_t sentBytes_ = 0;  // of the first of them
  size_t heldBytes_ = 0;
  size_t droppedBytes_ = 0;
  Micros movedAt_ = 0;
  bool hasCourier_ = false;
};

// A line of the engine's own on standard error.
void report(const std::string& text);

}  // namespace pentaloop::io
