#pragma once

#include "sys/fd.h"

namespace pentaloop::sys {

// Wakes a thread that sleeps in a poller. Any thread may ring; fd() is then readable until clear().
class Doorbell {
 public:
  Doorbell();
  void ring() const;
  void clear() const { clear(fd()); }
  static void clear(int fd);
  int fd() const { return read_.get(); }

 private:
  Fd read_;
  Fd write_;  // unused with eventfd, which is both ends
};

}  // namespace pentaloop::sys
