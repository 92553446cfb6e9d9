// What a loop remembers of its static files, and when it looks again.
#pragma once

#include <map>

#include "http/files/disk_file.h"
#include "http/held_requests.h"

namespace pentaloop {

// What a look at the disk has found for one path, and what has been made of that.
struct KnownFile {
  std::string path;
  const StaticConfig::Type* type = nullptr;
  FileLookup found;
  Micros checkedAt = 0;  // 0 before the first look
  Micros usedAt = 0;
  std::string etag;
  std::string lastModified;
  std::string headers;                              // for all of the plain file
  ByEncoding<std::shared_ptr<Content>> compressed;  // without bytes if that has failed
  bool checking = false;
  std::vector<Id> waiters;  // for the look
  ByEncoding<std::vector<Id>> waitersFor;
  size_t weightBytes = 0;  // 0 once it is forgotten
  Links<KnownFile> inUse;
};

class KnownFiles {
 public:
  using Shared = std::shared_ptr<KnownFile>;

  KnownFiles(Context& context, HeldRequests& held);
  KnownFiles(const KnownFiles&) = delete;
  ~KnownFiles();

  void countRequest();
  // Null unless what is known may be used without a new look.
  Shared recall(const std::string& path) const;
  // Wakes `waiter` after a look. `lookup` says where, if the path is new.
  Shared check(const std::string& path, FileLookup lookup, const StaticConfig::Type& type, Id waiter);
  // Wakes `waiter` once the file is compressed, or has changed.
  void compress(const Shared& known, http::Encoding encoding, Id waiter);
  void distrustAll() { distrustedAt_ = context_.now; }

  void work();
  Micros nextDeadline() const { return byUse_.empty() ? kNever : sweepAt_; }

 private:
  void onChecked(KnownFile& known, FileLookup& lookup, Micros startedAt);
  void wakeAll(std::vector<Id>& waiters);
  void weigh(KnownFile& known);
  void forget(KnownFile& known);

  Context& context_;
  HeldRequests& held_;
  // Apart, so that no request waits for its file behind the compressing of others.
  const std::shared_ptr<io::Helpers> disk_ = std::make_shared<io::Helpers>("pentaloop-disk", 4);
  const std::shared_ptr<io::Helpers> compressors_ = std::make_shared<io::Helpers>("pentaloop-zip", 2);
  std::map<std::string, Shared> byPath_;
  List<KnownFile, &KnownFile::inUse> byUse_;  // the least recently used is first
  size_t weightBytes_ = 0;
  Micros distrustedAt_ = 0;
  Micros sweepAt_ = 0;
  Micros secondAt_ = 0;
  int64_t requests_ = 0;  // since then
  bool wasBusy_ = false;
};

}  // namespace pentaloop
