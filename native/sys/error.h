// Set-up code throws SystemError. Calls on a request's path return -errno and never throw.
#pragma once

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

namespace pentaloop::sys {

class SystemError : public std::runtime_error {
 public:
  SystemError(int number, const std::string& call, std::string subject = {})
      : std::runtime_error(call), number_(number), subject_(std::move(subject)) {}
  int number() const { return number_; }
  // What the call was about, where a user has to be told.
  const std::string& subject() const { return subject_; }

 private:
  int number_;
  std::string subject_;
};

// Passes on the result of a libc call that reports failure as -1.
inline int check(int result, const char* call) {
  if (result < 0) throw SystemError(errno, call);
  return result;
}

// Passes on the result of one of our calls that reports failure as -errno.
inline int require(int result, const char* call) {
  if (result < 0) throw SystemError(-result, call);
  return result;
}

[[noreturn]] inline void bug(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "pentaloop: internal error at %s:%d: %s\n", file, line, condition);
  std::abort();
}

}  // namespace pentaloop::sys

// For the engine's own invariants, never for input. It stays on in release builds.
#define PENTALOOP_ASSERT(condition) ((condition) ? void() : ::pentaloop::sys::bug(#condition, __FILE__, __LINE__))
