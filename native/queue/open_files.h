#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "sys/fd.h"

namespace pentaloop {

// The files that a worker's records may name, by descriptor. Node would close descriptors of the worker's own
// when it dies. The worker adds a file, and the loop removes it on a Forget record, which comes after all that name
// it. Output that is still on its way keeps the file open beyond that.
class OpenFiles {
 public:
  void keep(sys::Fd fd) {
    const auto file = std::make_shared<const sys::Fd>(std::move(fd));
    const std::lock_guard lock(mutex_);
    files_.emplace(file->get(), file);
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
  std::mutex mutex_;
  std::unordered_map<int, std::shared_ptr<const sys::Fd>> files_;
};

}  // namespace pentaloop
