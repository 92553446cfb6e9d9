// Finds and reads files. What may wait for a disk here runs on a helper.
#pragma once

#include <unordered_map>

#include "codec/encodings.h"
#include "http/files/file_request.h"
#include "io/helpers.h"

namespace pentaloop {

// One version of a file. A small one is held in memory, and any other is held open.
class DiskFile final : public Content, public std::enable_shared_from_this<DiskFile> {
 public:
  DiskFile(const sys::FileVersion& version, std::shared_ptr<io::Helpers> disk)
      : version(version), disk_(std::move(disk)) {}

  bool prepare(uint64_t offset, const std::function<void()>& onReady) override;
  // On a helper. Empty if it cannot be read.
  std::string readAll() const;

  const sys::FileVersion version;
  // File times move in ticks of up to two seconds, so a second write within one leaves no trace.
  std::atomic<bool> mayChangeUnseen = false;

 private:
  struct Window {
    Micros readAt = 0;
    std::vector<std::function<void()>> waiters;
  };

  const std::shared_ptr<io::Helpers> disk_;
  std::unordered_map<uint64_t, Window> windows_;  // the loop's alone
};

template <typename T>
using ByEncoding = std::array<T, http::kEncodingNames.size()>;

struct FileLookup {
  // On a helper. `file` and `siblings` come in as what was found last, and are kept if they are still the same.
  void run(const std::shared_ptr<io::Helpers>& disk);

  std::string root;  // empty for a file that may lie anywhere
  std::string name;  // under that, or else absolute
  std::string index;
  bool dotfiles = false;
  std::vector<http::Encoding> encodings;  // of the siblings to look for
  int status = 404;                       // 200, 301 for a directory with an index, 403, 404 or 503
  std::shared_ptr<DiskFile> file;
  ByEncoding<std::shared_ptr<DiskFile>> siblings;
};

// Whether a path has a name that starts with a dot, as `..` does.
inline bool hasHiddenName(Bytes path) { return path.starts_with('.') || path.find("/.") != Bytes::npos; }

}  // namespace pentaloop
