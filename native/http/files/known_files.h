// What a loop remembers of the files that it sends, and when it looks again.
#pragma once

#include <map>

#include "http/files/disk_file.h"
#include "http/held_requests.h"

namespace pentaloop {

// What a look at the disk has found for one name, and what has been made of that.
struct KnownFile {
  std::string key;
  FileLookup found;
  Micros checkedAt = 0;  // 0 before the first look
  Micros usedAt = 0;
  FileTags tags;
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

  KnownFiles(Context& context, HeldRequests& held) : context_(context), held_(held) {}
  KnownFiles(const KnownFiles&) = delete;
  ~KnownFiles();

  void countRequest();
  // Null unless what is known may be used without a new look.
  Shared recall(const std::string& key) const;
  // Wakes `waiter` after a look. `lookup` says where, if the key is new. Null if there are no descriptors to spare.
  Shared check(const std::string& key, FileLookup lookup, Id waiter);
  // Wakes `waiter` once the file is compressed, or has changed.
  void compress(const Shared& known, http::Encoding encoding, Id waiter);
  void distrustAll() { distrustedAt_ = context_.now; }

  void work();
  Micros nextDeadline() const { return byUse_.empty() ? kNever : sweepAt_; }

 private:
  bool start();
  void onChecked(KnownFile& known, FileLookup& lookup, Micros startedAt);
  void wakeAll(std::vector<Id>& waiters);
  void weigh(KnownFile& known);
  void forget(KnownFile& known);

  Context& context_;
  HeldRequests& held_;
  // None until the first file. Apart, so that no request waits for its file behind the compressing of others, nor a
  // small file behind large ones.
  enum Task : uint8_t { kDisk, kCompressSmall, kCompressLarge, kTasks };
  std::vector<std::shared_ptr<io::Helpers>> helpers_;
  std::map<std::string, Shared> byKey_;
  List<KnownFile, &KnownFile::inUse> byUse_;  // the least recently used is first
  size_t weightBytes_ = 0;
  Micros distrustedAt_ = 0;
  Micros sweepAt_ = 0;
  Micros secondAt_ = 0;
  int64_t requests_ = 0;  // since then
  bool wasBusy_ = false;
};

}  // namespace pentaloop
