// Takes and returns what a request needs, a job and an output buffer, in batches as a loop does: from the engine's
// slabs or, with an argument, from malloc. Prints the time for each request.
#include <array>
#include <cstdio>
#include <cstdlib>

#include "dispatch/job.h"
#include "sys/error.h"

using namespace pentaloop;

namespace {

constexpr uint32_t kBatch = 128;
constexpr int kBatches = 20'000;

class Slab {
 public:
  explicit Slab(uint32_t sizeBytes) : ring_(kBatch, sizeBytes) {}
  uint8_t* take(uint32_t slot) { return ring_.at(held_[slot] = ring_.acquire()); }
  void give(uint32_t slot) { ring_.release(held_[slot]); }

 private:
  BufferRing ring_;
  std::array<uint32_t, kBatch> held_{};
};

class Heap {
 public:
  explicit Heap(uint32_t sizeBytes) : sizeBytes_(sizeBytes) {}
  uint8_t* take(uint32_t slot) { return held_[slot] = static_cast<uint8_t*>(std::malloc(sizeBytes_)); }
  void give(uint32_t slot) { std::free(held_[slot]); }

 private:
  uint32_t sizeBytes_;
  std::array<uint8_t*, kBatch> held_{};
};

void touch(volatile uint8_t* memory) {
  PENTALOOP_ASSERT(memory);
  *memory = 1;
}

template <typename Source>
double nanosEach() {
  Source jobs(sizeof(Job));
  Source buffers(Pool::kBufferBytes);
  const Micros start = sys::now();
  for (int batch = 0; batch < kBatches; batch++) {
    for (uint32_t slot = 0; slot < kBatch; slot++) touch(jobs.take(slot));
    for (uint32_t slot = 0; slot < kBatch; slot++) {
      touch(buffers.take(slot));
      jobs.give(slot);
      buffers.give(slot);
    }
  }
  return 1000.0 * static_cast<double>(sys::now() - start) / (kBatches * kBatch);
}

}  // namespace

int main(int argc, char**) { std::printf("{\"ns\":%f}\n", argc > 1 ? nanosEach<Heap>() : nanosEach<Slab>()); }
