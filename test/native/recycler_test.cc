#include "memory/recycler.h"

#include <cstddef>
#include <random>
#include <string>

#include "check.h"

using namespace pentaloop;

TEST(recycledBlocksKeepTheirBytes) {
  std::minstd_rand random(check::seed());
  Recycler recycler;
  std::array<std::pair<char*, std::string>, 3000> blocks{};
  for (int step = 0; step < 30'000; step++) {
    auto& [bytes, model] = blocks[random() % blocks.size()];
    CHECK(std::string_view(bytes, model.size()) == model);
    const size_t size = random() % (random() % 8 == 0 ? 2000 : 520);
    if (const int action = random() % 3; action == 0) {
      bytes = static_cast<char*>(recycler.reallocate(bytes, size));
      CHECK(std::string_view(bytes, std::min(size, model.size())) == model.substr(0, size));
    } else {
      recycler.release(bytes);
      bytes = static_cast<char*>(action == 1 ? recycler.allocate(size) : recycler.allocateZeroed(size, 1));
      CHECK(action == 1 || std::string_view(bytes, size) == std::string(size, 0));
    }
    CHECK(reinterpret_cast<uintptr_t>(bytes) % alignof(std::max_align_t) == 0);
    model.assign(size, static_cast<char>(1 + step % 100));
    model.copy(bytes, size);
  }
  for (const auto& [bytes, model] : blocks) recycler.release(bytes);
  CHECK(recycler.allocate(SIZE_MAX) == nullptr);
  CHECK(recycler.allocateZeroed(SIZE_MAX / 2 + 2, 2) == nullptr);
}
