#include "http/files/disk_file.h"

#include <climits>
#include <cstdlib>

namespace pentaloop {
namespace {

// Up to this size, one write of head and body from memory costs less than a write and a sendfile.
constexpr uint64_t kMostHeldBytes = 16 * 1024;
// How long the kernel is trusted to keep what has been read.
constexpr Micros kWarmFor = 2 * kSecond;
constexpr int64_t kNanosPerSecond = 1'000'000'000;

int resolve(const std::string& path, std::string& real) {
  std::array<char, PATH_MAX> text{};
  if (!realpath(path.c_str(), text.data())) return -errno;
  real = text.data();
  return 0;
}

bool isYoung(const sys::FileVersion& version) {
  return std::abs(std::time(nullptr) - version.changedAt / kNanosPerSecond) <= 2;
}

int openFile(const std::string& root, const std::string& name, const std::shared_ptr<io::Helpers>& disk,
             std::shared_ptr<DiskFile>& file) {
  const int opened = sys::openBeneath(root, name);
  if (opened < 0) return opened;
  sys::Fd fd(opened);
  struct stat status {};
  if (fstat(fd.get(), &status) != 0 || !S_ISREG(status.st_mode)) return -ENOENT;
  auto fresh = std::make_shared<DiskFile>(sys::FileVersion(status), disk);
  if (fresh->version.sizeBytes > kMostHeldBytes) {
    fresh->fileBytes = fresh->version.sizeBytes;
    // Closing a file that has been deleted frees its blocks, which can wait for the disk.
    fresh->file = {new sys::Fd(std::move(fd)),
                   [disk](const sys::Fd* last) { disk->run([kept = std::shared_ptr<const sys::Fd>(last)] {}); }};
  } else {
    fresh->mayChangeUnseen = isYoung(fresh->version);
    fresh->bytes.resize(fresh->version.sizeBytes);
    const ssize_t count = sys::readAt(fd.get(), fresh->bytes, 0);
    if (count < 0) return static_cast<int>(count);
    fresh->bytes.resize(count);
  }
  if (file && file->version == fresh->version && file->bytes == fresh->bytes) {
    file->mayChangeUnseen = fresh->mayChangeUnseen.load();
  } else {
    file = std::move(fresh);
  }
  return 0;
}

// `root` is a real path, or empty. 0 or -errno.
int findFile(const std::string& root, const std::string& name, bool dotfiles, const std::shared_ptr<io::Helpers>& disk,
             std::shared_ptr<DiskFile>& file) {
  std::string within = root.empty() || root.ends_with('/') ? root : root + "/";
  std::string real;
  if (const int error = resolve(within + name, real)) return error;
  if (real == root) return -EISDIR;
  if (root.empty()) {
    within = real.substr(0, real.rfind('/') + 1);
  } else if (!real.starts_with(within) || (!dotfiles && hasHiddenName(Bytes(real).substr(within.size())))) {
    return -ENOENT;
  }
  struct stat status {};
  if (stat(real.c_str(), &status) != 0) return -errno;
  if (!S_ISREG(status.st_mode)) return S_ISDIR(status.st_mode) ? -EISDIR : -ENOENT;
  if (file && file->version == sys::FileVersion(status) && !file->mayChangeUnseen) return 0;
  return openFile(within, real.substr(within.size()), disk, file);
}

// One that is older was made of an earlier version. Some tools copy a file's time without its fraction.
bool isUpToDate(const DiskFile& sibling, const DiskFile& original) {
  const int64_t modifiedAt = original.version.modifiedAt;
  return sibling.version.modifiedAt >= modifiedAt ||
         sibling.version.modifiedAt == modifiedAt - modifiedAt % kNanosPerSecond;
}

}  // namespace

void FileLookup::run(const std::shared_ptr<io::Helpers>& disk) {
  // The root is resolved each time, as a deployment may point a link at a new one.
  std::string real;
  const auto find = [&](const std::string& wanted, std::shared_ptr<DiskFile>& found) {
    return findFile(real, wanted, dotfiles, disk, found);
  };
  int result = root.empty() ? 0 : resolve(root, real);
  if (result == 0) result = find(name, file);
  // The system skips an empty segment, and a guard that compares paths does not.
  if (result == 0 && !root.empty() && ("/" + name).find("//") != std::string::npos) result = -ENOENT;
  status = statusOfFileError(-result);
  if (result == -EISDIR && !index.empty() && find(name + "/" + index, file) == 0) status = 301;
  if (status != 200) file = nullptr;
  for (const http::Encoding encoding : encodings) {
    const auto at = static_cast<size_t>(encoding);
    const bool isFound = file && find(name + std::string(http::kEncodingExtensions[at]), siblings[at]) == 0;
    if (!isFound || !isUpToDate(*siblings[at], *file)) siblings[at] = nullptr;
  }
}

std::string DiskFile::readAll() const {
  if (!file) return bytes;
  std::string all(fileBytes, '\0');
  return sys::readAt(file->get(), all, 0) == std::ssize(all) ? all : "";
}

// A read that fails is left for the sending to find.
bool DiskFile::prepare(uint64_t offset, const std::function<void()>& onReady) {
  if (!file) return true;
  const Micros now = sys::now();
  std::erase_if(windows_,
                [now](const auto& each) { return each.second.waiters.empty() && now - each.second.readAt > kWarmFor; });
  const uint64_t start = offset - offset % kWindowBytes;
  const auto [found, isNew] = windows_.try_emplace(start);
  if (!isNew && found->second.waiters.empty()) return true;
  found->second.waiters.push_back(onReady);
  if (!isNew) return false;
  const auto read = [fd = file, start, size = std::min(kWindowBytes, fileBytes - start)] {
    thread_local std::vector<char> sink(kWindowBytes);
    sys::readAt(fd->get(), {sink.data(), size}, start);
  };
  disk_->run(read, [self = shared_from_this(), start] {
    Window& window = self->windows_[start];
    window.readAt = sys::now();
    for (const auto& waiter : std::exchange(window.waiters, {})) waiter();
  });
  return false;
}

}  // namespace pentaloop
