// Runs a program to its end: starts it, feeds it, gathers its output and reaps it, all off the caller's thread.
#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "io/background.h"
#include "sys/process.h"

namespace pentaloop::io {

class Command final : public Background {
 public:
  struct Result {
    std::optional<sys::SystemError> failure;
    sys::Exit exit;
    std::string output;
    std::string errors;
    bool overflowed = false;  // the two together passed the limit, and were cut at it
  };

  Command(sys::Program program, std::string input, size_t maxOutputBytes)
      : program_(std::move(program)), input_(std::move(input)), room_(maxOutputBytes) {}

  // Kills the program's process group.
  void stop() override;

  // Only once done().
  Result& result() { return result_; }

 private:
  void run() override;
  void execute();
  void exchange(sys::Fd input, sys::Fd output, sys::Fd errors);
  void collect(sys::Fd& pipe, std::string& into);

  const sys::Program program_;
  const std::string input_;
  size_t room_;
  Result result_;

  std::mutex mutex_;
  pid_t group_ = 0;  // set only while the leader is unreaped, so that stop() cannot hit a stranger
  bool stopped_ = false;
};

}  // namespace pentaloop::io
