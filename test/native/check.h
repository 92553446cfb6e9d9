// The native tests' harness. A test whose name starts with "threads" also runs under TSan.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace check {

bool add(const char* name, void (*body)()) noexcept;

// From the SEED environment variable, or a fixed value.
uint32_t seed();

}  // namespace check

#define TEST(name)                                         \
  static void name();                                      \
  static const bool name##Added = check::add(#name, name); \
  static void name()

#define CHECK(...)                                                                                           \
  do {                                                                                                       \
    if (!(__VA_ARGS__)) throw std::logic_error(__FILE__ ":" + std::to_string(__LINE__) + ": " #__VA_ARGS__); \
  } while (false)
