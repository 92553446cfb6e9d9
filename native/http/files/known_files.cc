#include "http/files/known_files.h"

namespace pentaloop {
namespace {

// A file weighs what it takes of memory. 256 open ones fill the budget.
constexpr size_t kFilesBudgetBytes = 64 * 1024 * 1024;
constexpr size_t kOpenFileBytes = kFilesBudgetBytes / 256;
constexpr size_t kKnownFileBytes = 2048;
// Up to this many requests in a second, each has its file looked at. Beyond that, a look is good for a while.
constexpr int64_t kQuietRate = 100;
constexpr Micros kTrustFor = kSecond / 2;
// An open file keeps its disk space after it has been deleted.
constexpr Micros kIdleFor = 10 * kSecond;
// Compressing this much takes some milliseconds.
constexpr uint64_t kMostSmallBytes = 256 * 1024;

size_t weightOf(const Content* content) {
  return !content ? 0 : content->file ? kOpenFileBytes : content->bytes.size();
}

}  // namespace

bool KnownFiles::start() {
  try {
    while (helpers_.size() < kTasks) {
      const bool isDisk = helpers_.size() == kDisk;
      auto helpers = std::make_shared<io::Helpers>(isDisk ? "pentaloop-disk" : "pentaloop-zip", isDisk ? 4 : 2);
      const int bell = helpers->bell().fd();
      sys::require(context_.poller.add(bell, sys::kReadable, tokenOf(Source::kBell, bell)), "poll");
      helpers_.push_back(std::move(helpers));
    }
    return true;
  } catch (const sys::SystemError&) {
    return false;
  }
}

KnownFiles::~KnownFiles() {
  for (const auto& helpers : helpers_) helpers->stop();
}

void KnownFiles::countRequest() {
  if (context_.now - secondAt_ > kSecond) {
    wasBusy_ = std::exchange(requests_, 0) * kSecond / (context_.now - secondAt_) > kQuietRate;
    secondAt_ = context_.now;
  }
  requests_++;
}

KnownFiles::Shared KnownFiles::recall(const std::string& key) const {
  const auto found = requests_ > kQuietRate || wasBusy_ ? byKey_.find(key) : byKey_.end();
  const bool isTrusted =
      found != byKey_.end() && found->second->checkedAt > std::max(distrustedAt_, context_.now - kTrustFor);
  return isTrusted ? found->second : nullptr;
}

KnownFiles::Shared KnownFiles::check(const std::string& key, FileLookup lookup, Id waiter) {
  if (!start()) return nullptr;
  Shared& place = byKey_[key];
  if (place) {
    byUse_.remove(*place);
  } else {
    place = std::make_shared<KnownFile>();
    place->key = key;
    place->found = std::move(lookup);
  }
  Shared known = place;
  byUse_.pushBack(*known);
  known->usedAt = context_.now;
  known->waiters.push_back(waiter);
  if (known->weightBytes == 0) weigh(*known);
  if (std::exchange(known->checking, true)) return known;
  const auto again = std::make_shared<FileLookup>(known->found);
  helpers_[kDisk]->run([again, disk = helpers_[kDisk]] { again->run(disk); },
                       [this, known, again, startedAt = context_.now] { onChecked(*known, *again, startedAt); });
  return known;
}

void KnownFiles::onChecked(KnownFile& known, FileLookup& lookup, Micros startedAt) {
  if (lookup.file && lookup.file != known.found.file)
    known.tags = {lookup.file->size(), lookup.file->version.modifiedAt};
  if (lookup.file != known.found.file) known.compressed = {};
  known.found = std::move(lookup);
  known.checkedAt = startedAt;
  known.checking = false;
  if (known.weightBytes > 0) weigh(known);
  wakeAll(known.waiters);
}

void KnownFiles::compress(const Shared& known, http::Encoding encoding, Id waiter) {
  const auto at = static_cast<size_t>(encoding);
  known->waitersFor[at].push_back(waiter);
  if (known->waitersFor[at].size() > 1) return;
  const auto made = std::make_shared<Content>();
  const std::shared_ptr<DiskFile> file = known->found.file;
  const auto work = [made, file, encoding] {
    if (const std::string plain = file->readAll(); !plain.empty()) made->bytes = http::compress(encoding, plain);
  };
  helpers_[file->size() <= kMostSmallBytes ? kCompressSmall : kCompressLarge]->run(work, [this, known, made, file, at] {
    if (known->found.file == file) known->compressed[at] = made;
    if (known->weightBytes > 0) weigh(*known);
    wakeAll(known->waitersFor[at]);
  });
}

void KnownFiles::wakeAll(std::vector<Id>& waiters) {
  for (const Id waiter : std::exchange(waiters, {})) held_.wake(waiter);
}

void KnownFiles::weigh(KnownFile& known) {
  size_t weight = kKnownFileBytes + 3 * known.key.size() + weightOf(known.found.file.get());
  for (const auto& sibling : known.found.siblings) weight += weightOf(sibling.get());
  for (const auto& compressed : known.compressed) weight += weightOf(compressed.get());
  weightBytes_ += weight - std::exchange(known.weightBytes, weight);
  while (weightBytes_ > kFilesBudgetBytes) forget(*byUse_.first());
}

void KnownFiles::forget(KnownFile& known) {
  weightBytes_ -= std::exchange(known.weightBytes, 0);
  byUse_.remove(known);
  byKey_.erase(byKey_.find(known.key));
}

void KnownFiles::work() {
  for (const auto& helpers : helpers_) helpers->collect();
  if (context_.now < sweepAt_) return;
  sweepAt_ = context_.now + kIdleFor / 2;
  for (KnownFile* next = byUse_.first(); next && context_.now - next->usedAt > kIdleFor;) {
    KnownFile& known = *std::exchange(next, next->inUse.next);
    // What has been compressed of a folder stays, so that it is done once. A handler's file may be a temporary one.
    if (known.found.root.empty() || known.compressed == decltype(known.compressed)()) forget(known);
  }
}

}  // namespace pentaloop
