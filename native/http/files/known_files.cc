#include "http/files/known_files.h"

#include <charconv>

#include "codec/http_date.h"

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

std::string base36(int64_t number) {
  std::array<char, 16> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number, 36).ptr};
}

size_t weightOf(const Content* content) {
  return !content ? 0 : content->file ? kOpenFileBytes : content->bytes.size();
}

}  // namespace

KnownFiles::KnownFiles(Context& context, HeldRequests& held) : context_(context), held_(held) {
  for (const int bell : {disk_->bell().fd(), compressors_->bell().fd()}) {
    sys::require(context.poller.add(bell, sys::kReadable, tokenOf(Source::kBell, bell)), "poll");
  }
}

KnownFiles::~KnownFiles() {
  disk_->stop();
  compressors_->stop();
}

void KnownFiles::countRequest() {
  if (context_.now - secondAt_ > kSecond) {
    wasBusy_ = std::exchange(requests_, 0) * kSecond / (context_.now - secondAt_) > kQuietRate;
    secondAt_ = context_.now;
  }
  requests_++;
}

KnownFiles::Shared KnownFiles::recall(const std::string& path) const {
  const auto found = requests_ > kQuietRate || wasBusy_ ? byPath_.find(path) : byPath_.end();
  const bool isTrusted =
      found != byPath_.end() && found->second->checkedAt > std::max(distrustedAt_, context_.now - kTrustFor);
  return isTrusted ? found->second : nullptr;
}

KnownFiles::Shared KnownFiles::check(const std::string& path, FileLookup lookup, const StaticConfig::Type& type,
                                     Id waiter) {
  Shared& place = byPath_[path];
  if (place) {
    byUse_.remove(*place);
  } else {
    place = std::make_shared<KnownFile>();
    place->path = path;
    place->type = &type;
    place->found = std::move(lookup);
  }
  Shared known = place;
  byUse_.pushBack(*known);
  known->usedAt = context_.now;
  known->waiters.push_back(waiter);
  if (known->weightBytes == 0) weigh(*known);
  if (std::exchange(known->checking, true)) return known;
  const auto again = std::make_shared<FileLookup>(known->found);
  disk_->run([again, disk = disk_] { again->run(disk); },
             [this, known, again, startedAt = context_.now] { onChecked(*known, *again, startedAt); });
  return known;
}

void KnownFiles::onChecked(KnownFile& known, FileLookup& lookup, Micros startedAt) {
  if (lookup.file && lookup.file != known.found.file) {
    const int64_t modifiedAt = lookup.file->version.modifiedAt;
    // Nothing of the inode, so that copies on several machines agree.
    known.etag = '"' + base36(static_cast<int64_t>(lookup.file->size())) + '-' + base36(modifiedAt) + '"';
    known.lastModified = http::formatDate(std::min<int64_t>(modifiedAt / 1'000'000'000, std::time(nullptr)));
    known.headers = "Content-Type: " + known.type->name + "\r\nETag: " + known.etag +
                    "\r\nLast-Modified: " + known.lastModified + "\r\nAccept-Ranges: bytes\r\n";
  }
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
  compressors_->run(work, [this, known, made, file, at] {
    if (known->found.file == file) known->compressed[at] = made;
    if (known->weightBytes > 0) weigh(*known);
    wakeAll(known->waitersFor[at]);
  });
}

void KnownFiles::wakeAll(std::vector<Id>& waiters) {
  for (const Id waiter : std::exchange(waiters, {})) held_.wake(waiter);
}

void KnownFiles::weigh(KnownFile& known) {
  size_t weight = kKnownFileBytes + 3 * known.path.size() + weightOf(known.found.file.get());
  for (const auto& sibling : known.found.siblings) weight += weightOf(sibling.get());
  for (const auto& compressed : known.compressed) weight += weightOf(compressed.get());
  weightBytes_ += weight - std::exchange(known.weightBytes, weight);
  while (weightBytes_ > kFilesBudgetBytes) forget(*byUse_.first());
}

void KnownFiles::forget(KnownFile& known) {
  weightBytes_ -= std::exchange(known.weightBytes, 0);
  byUse_.remove(known);
  byPath_.erase(byPath_.find(known.path));
}

void KnownFiles::work() {
  disk_->collect();
  compressors_->collect();
  if (context_.now < sweepAt_) return;
  sweepAt_ = context_.now + kIdleFor / 2;
  for (KnownFile* next = byUse_.first(); next && context_.now - next->usedAt > kIdleFor;) {
    KnownFile& known = *std::exchange(next, next->inUse.next);
    // What has been compressed stays, so that it is done once.
    if (known.compressed == decltype(known.compressed)()) forget(known);
  }
}

}  // namespace pentaloop
