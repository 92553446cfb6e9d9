#include "sys/mapping.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <atomic>
#include <string>

#include "sys/clock.h"
#include "sys/platform.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace pentaloop::sys {
namespace {

#ifdef __linux__
constexpr int kPrivate = MAP_PRIVATE | MAP_ANON | MAP_NORESERVE;
#else
constexpr int kPrivate = MAP_PRIVATE | MAP_ANON;
#endif

}  // namespace

Mapping::Mapping(size_t sizeBytes, int flags, int fd) : size_(sizeBytes) {
  void* data = mmap(nullptr, sizeBytes, PROT_READ | PROT_WRITE, flags, fd, 0);
  if (data == MAP_FAILED) throw SystemError(errno, "mmap");  // NOLINT(performance-no-int-to-ptr)
  data_ = static_cast<uint8_t*>(data);
}

Mapping::Mapping(size_t sizeBytes) : Mapping(sizeBytes, kPrivate, -1) {
#ifdef __linux__
  // With transparent huge pages, the first touch of every table would cost 2 MiB.
  madvise(data_, size_, MADV_NOHUGEPAGE);
#endif
}

Mapping Mapping::ofShared(int fd) {
  struct stat status {};
  check(fstat(fd, &status), "fstat");
  return {static_cast<size_t>(status.st_size), MAP_SHARED, fd};
}

void Mapping::discard(size_t offset, size_t sizeBytes) const {
  const size_t page = getpagesize();
  const size_t begin = (offset + page - 1) / page * page;
  const size_t end = (offset + sizeBytes) / page * page;
  if (begin >= end) return;
#ifdef PENTALOOP_LINUX_CALLS
  madvise(data_ + begin, end - begin, MADV_DONTNEED);
#else
  // There, madvise only marks the pages, and they go on counting as resident.
  static_cast<void>(mmap(data_ + begin, end - begin, PROT_READ | PROT_WRITE, kPrivate | MAP_FIXED, -1, 0));
#endif
}

Mapping::~Mapping() {
  if (data_) munmap(data_, size_);
}

void trimHeap() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

Fd createSharedMemory(size_t sizeBytes) {
#ifdef PENTALOOP_LINUX_CALLS
  Fd fd(check(memfd_create("pentaloop", MFD_CLOEXEC), "memfd_create"));
#else
  // macOS allows 31 characters. shm_open sets close-on-exec by itself.
  static std::atomic<unsigned> serial = now() % 1'000'000;
  const std::string name = "/penta." + std::to_string(getpid()) + "." + std::to_string(serial++);
  Fd fd(check(shm_open(name.c_str(), O_RDWR | O_CREAT | O_EXCL, 0600), "shm_open"));
  shm_unlink(name.c_str());
#endif
  check(ftruncate(fd.get(), sizeBytes), "ftruncate");
  return fd;
}

}  // namespace pentaloop::sys
