// For LD_PRELOAD, with glibc 2.35 or later. Counts calls of the malloc family in the file that $ALLOCATION_COUNTS
// names, as two 64-bit numbers: all of them, and those that an addon made, itself or through the C and C++ libraries.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier): glibc's own names for what is being wrapped
void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* old, size_t size);
void* __libc_memalign(size_t alignment, size_t size);
// NOLINTEND(bugprone-reserved-identifier)

static struct { _Atomic uint64_t all, addon; } * counts;
// backtrace() allocates when it is first called.
static __thread bool counting __attribute__((tls_model("initial-exec")));

__attribute__((constructor)) static void attach(void) {
  const char* path = getenv("ALLOCATION_COUNTS");
  const int fd = path ? open(path, O_RDWR | O_CREAT, 0600) : -1;
  if (fd < 0 || ftruncate(fd, sizeof *counts) < 0) abort();
  void* frame;
  backtrace(&frame, 1);
  counts = mmap(NULL, sizeof *counts, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (counts == MAP_FAILED) abort();
  close(fd);
}

static bool calledByAddon(void) {
  void* frames[12];
  const int depth = backtrace(frames, sizeof frames / sizeof *frames);
  for (int i = 0; i < depth; i++) {
    struct dl_find_object found;
    if (_dl_find_object(frames[i], &found) != 0) return false;
    const char* name = found.dlfo_link_map->l_name;
    if (!strstr(name, "/count_allocations") && !strstr(name, "/libc.") && !strstr(name, "/libstdc++.")) {
      return strstr(name, "pentaloop.node") != NULL;
    }
  }
  return false;
}

static void* counted(void* memory) {
  if (!counts || counting) return memory;
  counting = true;
  counts->all++;
  if (calledByAddon()) counts->addon++;
  counting = false;
  return memory;
}

void* malloc(size_t size) { return counted(__libc_malloc(size)); }
void* calloc(size_t count, size_t size) { return counted(__libc_calloc(count, size)); }
void* realloc(void* old, size_t size) { return counted(__libc_realloc(old, size)); }
void* memalign(size_t alignment, size_t size) { return counted(__libc_memalign(alignment, size)); }
void* aligned_alloc(size_t alignment, size_t size) { return memalign(alignment, size); }

int posix_memalign(void** result, size_t alignment, size_t size) {
  *result = memalign(alignment, size);
  return *result ? 0 : ENOMEM;
}
