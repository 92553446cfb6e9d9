#include "sys/process.h"

#include <dlfcn.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "sys/platform.h"
#include "sys/transfer.h"

namespace pentaloop::sys {
namespace {

// For calls that came later than the oldest libc that the addon loads on. Null where they are missing.
template <typename Argument>
auto findAction(const char* name) {
  return reinterpret_cast<int (*)(posix_spawn_file_actions_t*, Argument)>(dlsym(RTLD_DEFAULT, name));
}

// The posix_spawn calls return an errno value.
void expectZero(int result, const char* call = "spawn") {
  if (result != 0) throw SystemError(result, call);
}

struct Actions {
  Actions() { expectZero(posix_spawn_file_actions_init(&value)); }
  Actions(const Actions&) = delete;
  ~Actions() { posix_spawn_file_actions_destroy(&value); }
  posix_spawn_file_actions_t value{};
};

struct Attributes {
  Attributes() { expectZero(posix_spawnattr_init(&value)); }
  Attributes(const Attributes&) = delete;
  ~Attributes() { posix_spawnattr_destroy(&value); }
  posix_spawnattr_t value{};
};

// An ignored or blocked signal would outlast exec, and Node ignores SIGPIPE.
void detachFromCaller(Attributes& attributes) {
  sigset_t signals;
  sigemptyset(&signals);
  expectZero(posix_spawnattr_setsigmask(&attributes.value, &signals));
  sigfillset(&signals);
  sigdelset(&signals, SIGKILL);
  sigdelset(&signals, SIGSTOP);
  expectZero(posix_spawnattr_setsigdefault(&attributes.value, &signals));
  expectZero(posix_spawnattr_setpgroup(&attributes.value, 0));
  short flags = POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF;
#ifdef __APPLE__
  flags |= POSIX_SPAWN_CLOEXEC_DEFAULT;  // it cannot make a descriptor close-on-exec in one step
#endif
  expectZero(posix_spawnattr_setflags(&attributes.value, flags));
}

void enterDirectory(Actions& actions, const std::string& directory) {
  // posix_spawn would report a missing directory just as it does a missing program.
  check(access((directory + "/").c_str(), X_OK), "chdir");
  static const auto addChdir = findAction<const char*>("posix_spawn_file_actions_addchdir_np");
  expectZero(addChdir ? addChdir(&actions.value, directory.c_str()) : ENOTSUP, "chdir");
}

// posix_spawnp would search the caller's PATH, by a getenv that races with other threads.
std::string locate(const Program& program) {
  if (program.file.find('/') != std::string::npos) return program.file;
  int failure = ENOENT;
  for (size_t start = 0; start <= program.searchPath.size();) {
    const size_t end = std::min(program.searchPath.find(':', start), program.searchPath.size());
    std::string path = (end > start ? program.searchPath.substr(start, end - start) : ".") + "/" + program.file;
    start = end + 1;
    const std::string fromHere = path[0] == '/' || program.directory.empty() ? path : program.directory + "/" + path;
    struct stat status {};
    if (stat(fromHere.c_str(), &status) < 0 || !S_ISREG(status.st_mode)) continue;
    if (access(fromHere.c_str(), X_OK) == 0) return path;
    failure = EACCES;
  }
  throw SystemError(failure, "spawn");
}

std::vector<char*> pointersTo(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 2);
  for (const std::string& string : strings) pointers.push_back(const_cast<char*>(string.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Pipe openPipe() {
  int ends[2];
#if defined(PENTALOOP_LINUX_CALLS) || defined(__FreeBSD__)
  check(pipe2(ends, O_CLOEXEC), "pipe");
#else
  check(pipe(ends), "pipe");
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
#endif
  return {Fd(ends[0]), Fd(ends[1])};
}

pid_t spawn(const Program& program, int input, int output, int errors) {
  Attributes attributes;
  detachFromCaller(attributes);
  Actions actions;
  expectZero(posix_spawn_file_actions_adddup2(&actions.value, input, STDIN_FILENO));
  expectZero(posix_spawn_file_actions_adddup2(&actions.value, output, STDOUT_FILENO));
  expectZero(posix_spawn_file_actions_adddup2(&actions.value, errors, STDERR_FILENO));
  // Our own descriptors are close-on-exec. This catches those of other addons, and inherited ones.
  static const auto addCloseFrom = findAction<int>("posix_spawn_file_actions_addclosefrom_np");
  if (addCloseFrom) expectZero(addCloseFrom(&actions.value, STDERR_FILENO + 1));
  if (!program.directory.empty()) enterDirectory(actions, program.directory);

  std::vector<char*> arguments = pointersTo(program.arguments);
  arguments.insert(arguments.begin(), const_cast<char*>(program.file.c_str()));
  pid_t child = 0;
  expectZero(posix_spawn(&child, locate(program).c_str(), &actions.value, &attributes.value, arguments.data(),
                         pointersTo(program.environment).data()));
  return child;
}

void awaitExit(pid_t child) {
  siginfo_t info{};
  retrying([&] { return waitid(P_PID, child, &info, WEXITED | WNOWAIT); });
}

Exit reap(pid_t child) {
  int status = 0;
  require(retrying([&] { return waitpid(child, &status, 0); }), "waitpid");
  return WIFSIGNALED(status) ? Exit{.signal = WTERMSIG(status)} : Exit{.code = WEXITSTATUS(status)};
}

bool hasEnded(pid_t process) {
  if (kill(process, 0) < 0 && errno == ESRCH) return true;
  siginfo_t info{};
  if (waitid(P_PID, process, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid == 0) return false;
  // macOS also reports a child that has only stopped.
  return info.si_code == CLD_EXITED || info.si_code == CLD_KILLED || info.si_code == CLD_DUMPED;
}

}  // namespace pentaloop::sys
