#pragma once

#include "sys/fd.h"

namespace pentaloop::sys {

// Wakes a thread that sleeps in a poller. Any thread may ring; fd() is then readable until clear().
class Doorbell {
 public:
  Doorbell();
  // One side of a bell that was made elsewhere, from duplicates of its fd() or its rope().
  Doorbell(Fd bell, Fd rope) : read_(std::move(bell)), write_(std::move(rope)) {}

  void ring() const;
  void clear() const { clear(fd()); }
  static void clear(int fd);
  int fd() const { return read_.get(); }
  int rope() const { return write_ ? write_.get() : read_.get(); }

 private:
  Fd read_;
  Fd write_;  // unused with eventfd, which is both ends
};

}  // namespace pentaloop::sys
