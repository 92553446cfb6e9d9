#include "io/group_guard.h"

#include <csignal>
#include <cstdlib>
#include <mutex>
#include <set>
#include <string>

#include "sys/process.h"
#include "sys/transfer.h"

namespace pentaloop::io {
namespace {

// A service manager sends its signal to every process at once, and the shell has to outlast this one.
constexpr const char* kScript = R"(trap '' HUP INT TERM
groups=' '
while read -r change id; do
  case $change in
    +) groups="$groups$id " ;;
    -) groups="${groups%% $id *} ${groups#* $id }" ;;
  esac
done
for id in $groups; do kill -s KILL -- "-$id"; done)";

class Shell {
 public:
  // Never destroyed, because a command's thread may outlast exit().
  static Shell& instance() {
    static Shell& shell = *new Shell;
    return shell;
  }

  void prepare() {
    const std::lock_guard lock(mutex_);
    if (pid_ != 0 && sys::hasEnded(pid_)) end();
    if (pid_ == 0) start();
  }

  void add(pid_t group) {
    const std::lock_guard lock(mutex_);
    groups_.insert(group);
    tell('+', group);
  }

  void remove(pid_t group) {
    const std::lock_guard lock(mutex_);
    groups_.erase(group);
    tell('-', group);
  }

 private:
  // Left to itself, the shell would become a zombie in a container whose first process reaps no orphans.
  Shell() {
    std::atexit([] {
      const std::lock_guard lock(instance().mutex_);
      instance().end();
    });
  }

  void start() {
    try {
      sys::Pipe pipe = sys::openPipe();
      const sys::Fd nowhere(sys::check(open("/dev/null", O_WRONLY | O_CLOEXEC), "open"));
      const sys::Program shell{"/bin/sh", "", {"-c", kScript, "pentaloop-run-guard"}, {}, ""};
      pid_ = sys::spawn(shell, pipe.read.get(), nowhere.get(), nowhere.get());
      pipe_ = std::move(pipe.write);
    } catch (const sys::SystemError&) {
      // An image may have no shell, and its commands still have to run.
      return;
    }
    for (const pid_t group : groups_) tell('+', group);
  }

  void end() {
    if (pid_ == 0) return;
    pipe_.reset();
    sys::awaitExit(pid_);
    try {
      sys::reap(std::exchange(pid_, 0));
    } catch (const sys::SystemError&) {
      // A program that ignores SIGCHLD has nothing to reap.
      return;
    }
  }

  // It fails only if the shell has been killed, which the next prepare() mends.
  void tell(char change, pid_t group) {
    const std::string line = std::string{change, ' '} + std::to_string(group) + '\n';
    if (pipe_) sys::retrying([&] { return write(pipe_.get(), line.data(), line.size()); });
  }

  std::mutex mutex_;
  std::set<pid_t> groups_;
  pid_t pid_ = 0;
  sys::Fd pipe_;
};

}  // namespace

void GroupGuard::prepare() { Shell::instance().prepare(); }

GroupGuard::GroupGuard(pid_t group) : group_(group) { Shell::instance().add(group); }

GroupGuard::~GroupGuard() { Shell::instance().remove(group_); }

}  // namespace pentaloop::io
