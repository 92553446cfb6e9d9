// Runs the tests whose names start with the first argument, or all of them.
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "check.h"

namespace {

struct Test {
  const char* name;
  void (*body)();
};

std::vector<Test>& tests() {
  static std::vector<Test> all;
  return all;
}

}  // namespace

bool check::add(const char* name, void (*body)()) noexcept {
  tests().push_back({name, body});
  return true;
}

uint32_t check::seed() {
  const char* text = std::getenv("SEED");
  return text ? std::strtoul(text, nullptr, 10) : 5;
}

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);  // as Node does
  int passed = 0;
  int failed = 0;
  for (const Test& test : tests()) {
    if (argc > 1 && !std::string_view(test.name).starts_with(argv[1])) continue;
    try {
      test.body();
      passed++;
    } catch (const std::exception& error) {
      std::printf("FAILED %s (SEED=%u): %s\n", test.name, check::seed(), error.what());
      failed++;
    }
  }
  std::printf("native: %d passed, %d failed\n", passed, failed);
  return failed > 0 || passed == 0;
}
