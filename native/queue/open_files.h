#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "sys/fd.h"

namespace pentaloop {

// The files that a worker's records may name. Node closes a worker's own descriptors when it dies, so these are
// duplicates. The worker adds one, and the loop removes it on a Forget record, which comes after all that name it.
// Output that is still on its way keeps the file open beyond that.
class OpenFiles {
 public:
  // Returns the duplicate, which is also the file's name.
  int keep(int fd) {
    const auto file = std::make_shared<const sys::Fd>(sys::Fd::duplicate(fd));
    const std::lock_guard lock(mutex_);
    files_.emplace(file->get(), file);
    return file->get();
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

 private:
  std::mutex mutex_;
  std::unordered_map<int, std::shared_ptr<const sys::Fd>> files_;
};

}  // namespace pentaloop
