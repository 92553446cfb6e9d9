#include "sys/service.h"

#include <fcntl.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>

#include "sys/sockets.h"

namespace pentaloop::sys {
namespace {

std::atomic<pid_t> relayTarget;
std::atomic<int> endingSignal;

void relay(int signal, siginfo_t* info, void* /*context*/) {
  // A sender outside this process's namespace has no id here.
  const bool isFromProcess = info->si_code == SI_USER || info->si_pid != 0;
  // Of a hang-up, the kernel tells only the leader of the session.
  if (!isFromProcess && signal != SIGHUP) return;
  if (signal == SIGTERM || signal == SIGINT || signal == SIGQUIT) endingSignal = signal;
  const int saved = errno;
  kill(relayTarget, signal);
  errno = saved;
}

std::vector<char*> listOf(std::vector<std::string>& strings) {
  std::vector<char*> list(strings.size() + 1);
  for (size_t at = 0; at < strings.size(); at++) list[at] = strings[at].data();
  return list;
}

}  // namespace

void replaceProcess(std::vector<std::string> arguments, std::vector<std::string> environment,
                    const std::vector<int>& kept) {
  for (const int fd : kept) fcntl(fd, F_SETFD, 0);
  execve(arguments.at(0).c_str(), listOf(arguments).data(), listOf(environment).data());
  throw SystemError(errno, "execve");
}

void relaySignals(pid_t child) {
  relayTarget = child;
  struct sigaction action {};
  if (child > 0) {
    action.sa_sigaction = relay;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
  }
  for (const int signal : {SIGTERM, SIGINT, SIGQUIT, SIGHUP, SIGUSR1, SIGUSR2, SIGWINCH}) {
    check(sigaction(signal, &action, nullptr), "sigaction");
  }
}

int lastEndingSignal() { return endingSignal; }

void reapOrphans(pid_t own) {
  for (;;) {
    siginfo_t info{};
    if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid == 0 || info.si_pid == own) return;
    if (waitpid(info.si_pid, nullptr, WNOHANG) <= 0) return;
  }
}

void sendDatagram(const std::string& name, std::string_view text) {
  Address address = Address::ofPath(name);
  if (name[0] == '@') {
    reinterpret_cast<sockaddr_un*>(address.raw())->sun_path[0] = '\0';
    address.length--;
  }
  const Fd socket = openSocket(AF_UNIX, SOCK_DGRAM);
  if (sendto(socket.get(), text.data(), text.size(), 0, address.raw(), address.length) < 0) {
    throw SystemError(errno, "sendto");
  }
}

}  // namespace pentaloop::sys
