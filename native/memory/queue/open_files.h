#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "sys/sockets.h"

namespace pentaloop {

// The files that a worker's records may name, by the worker's descriptor. Node would close descriptors of the
// worker's own when it dies. The worker adds a file, and the loop removes it on a Forget record, which comes after all
// that name it. Output that is still on its way keeps the file open beyond that.
//
// Where each end of the channel has its own, the worker passes the loop a duplicate, and follows it with a Keep record.
class OpenFiles {
 public:
  OpenFiles() = default;
  explicit OpenFiles(sys::Fd socket) : socket_(std::move(socket)) {}

  void keep(sys::Fd fd) {
    const int number = fd.get();
    keep(number, std::move(fd));
  }

  // 0 or -errno.
  int pass(int fd) const {
    char byte = 0;
    return sys::sendWithDescriptor(socket_.get(), {&byte, 1}, fd);
  }

  // False if this process has no descriptor to spare.
  bool receive(int number) {
    char byte = 0;
    sys::Fd fd;
    sys::receiveWithDescriptor(socket_.get(), {&byte, 1}, fd);
    if (!fd) return false;
    keep(number, std::move(fd));
    return true;
  }

  std::shared_ptr<const sys::Fd> find(int fd) {
    const std::lock_guard lock(mutex_);
    const auto found = files_.find(fd);
    return found == files_.end() ? nullptr : found->second;
  }

  void forget(int fd) {
    const std::lock_guard lock(mutex_);
    files_.erase(fd);
  }

  void clear() {
    const std::lock_guard lock(mutex_);
    files_.clear();
  }

 private:
  void keep(int number, sys::Fd fd) {
    const auto file = std::make_shared<const sys::Fd>(std::move(fd));
    const std::lock_guard lock(mutex_);
    files_[number] = file;
  }

  sys::Fd socket_;
  std::mutex mutex_;
  std::unordered_map<int, std::shared_ptr<const sys::Fd>> files_;
};

}  // namespace pentaloop
