#include "io/command.h"

#include <poll.h>

#include <algorithm>
#include <csignal>

#include "io/group_guard.h"

namespace pentaloop::io {

void Command::stop() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  if (group_ > 0) kill(-group_, SIGKILL);
  // A descendant that has left the group may hold the pipes open for ever.
  doorbell.ring();
}

void Command::run() {
  try {
    execute();
  } catch (const sys::SystemError& error) {
    result_.failure = error;
  }
}

void Command::execute() {
  sys::Pipe input = sys::openPipe();
  sys::Pipe output = sys::openPipe();
  sys::Pipe errors = sys::openPipe();
  sys::require(sys::prepareDescriptor(input.write.get()), "fcntl");
  GroupGuard::prepare();
  const pid_t child = sys::spawn(program_, input.read.get(), output.write.get(), errors.write.get());
  std::optional<GroupGuard> guard(child);
  for (sys::Fd* childsEnd : {&input.read, &output.write, &errors.write}) childsEnd->reset();
  {
    const std::lock_guard lock(mutex_);
    group_ = child;
    if (stopped_) kill(-group_, SIGKILL);
  }
  try {
    exchange(std::move(input.write), std::move(output.read), std::move(errors.read));
  } catch (const std::bad_alloc&) {
    result_.failure.emplace(ENOMEM, "malloc");
    stop();
  }
  sys::awaitExit(child);
  guard.reset();
  {
    const std::lock_guard lock(mutex_);
    group_ = 0;
  }
  result_.exit = sys::reap(child);
}

// Both directions at once, since a program may fill its output before it reads more input.
void Command::exchange(sys::Fd input, sys::Fd output, sys::Fd errors) {
  std::string_view unsent = input_;
  if (unsent.empty()) input.reset();
  while (input || output || errors) {
    pollfd watched[] = {
        {input.get(), POLLOUT, 0}, {output.get(), POLLIN, 0}, {errors.get(), POLLIN, 0}, {doorbell.fd(), POLLIN, 0}};
    if (poll(watched, std::size(watched), -1) < 0) continue;  // EINTR, or a passing lack of memory
    if (watched[0].revents) {
      const ssize_t sent = write(input.get(), unsent.data(), unsent.size());
      if (sent > 0) unsent.remove_prefix(sent);
      // EPIPE is no failure: a program need not read its input.
      if (unsent.empty() || (sent < 0 && errno != EAGAIN)) input.reset();
    }
    if (watched[1].revents) collect(output, result_.output);
    if (watched[2].revents) collect(errors, result_.errors);
    if (watched[3].revents) return;
  }
}

void Command::collect(sys::Fd& pipe, std::string& into) {
  char chunk[32 << 10];
  const ssize_t size = read(pipe.get(), chunk, sizeof chunk);
  if (size <= 0) return pipe.reset();
  const size_t kept = std::min<size_t>(size, room_);
  into.append(chunk, kept);
  room_ -= kept;
  if (kept == static_cast<size_t>(size)) return;
  result_.overflowed = true;
  stop();
}

}  // namespace pentaloop::io
