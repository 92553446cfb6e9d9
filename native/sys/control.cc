#include "sys/control.h"

#include <sys/stat.h>
#include <sys/un.h>

#include <array>
#include <csignal>
#include <filesystem>

#include "sys/sockets.h"

namespace pentaloop::sys {
namespace {

constexpr int kCommandBacklog = 16;

#ifdef __linux__

// An abstract name belongs to a network namespace, which containers with the same process ids may share.
Address controlAddress(pid_t process) {
  struct stat space {};
  stat("/proc/self/ns/pid", &space);
  Address address = Address::ofPath("@pentaloop/" + std::to_string(space.st_ino) + "/" + std::to_string(process));
  reinterpret_cast<sockaddr_un*>(address.raw())->sun_path[0] = '\0';
  address.length--;
  return address;
}

void prepareControlFile() {}

#else

std::filesystem::path controlFolder() {
  std::array<char, 256> folder{"/tmp"};
#ifdef __APPLE__
  // The user's own, whatever TMPDIR says.
  confstr(_CS_DARWIN_USER_TEMP_DIR, folder.data(), folder.size());
#endif
  return folder.data();
}

std::string controlPrefix() { return "pentaloop." + std::to_string(geteuid()) + "."; }

std::string controlPath(pid_t process) { return controlFolder() / (controlPrefix() + std::to_string(process)); }

Address controlAddress(pid_t process) { return Address::ofPath(controlPath(process)); }

void prepareControlFile() {
  const std::string prefix = controlPrefix();
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(controlFolder(), ignored)) {
    const std::string name = entry.path().filename();
    const pid_t owner = name.starts_with(prefix) ? atoi(name.c_str() + prefix.size()) : 0;
    if (owner > 0 && (owner == getpid() || (kill(owner, 0) < 0 && errno == ESRCH))) unlink(entry.path().c_str());
  }
  static const std::string own = controlPath(getpid());
  atexit([] { unlink(own.c_str()); });
}

#endif

}  // namespace

Fd listenForCommands() {
  prepareControlFile();
  return listenOn(controlAddress(getpid()), {}, kCommandBacklog, false);
}

Fd connectForCommands(pid_t process) {
  Fd fd = openSocket(AF_UNIX);
  require(startConnect(fd.get(), controlAddress(process)), "connect");
  return fd;
}

Credentials credentialsOfPeer(int socket) {
#ifdef __linux__
  ucred peer{};
  socklen_t size = sizeof peer;
  check(getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size), "getsockopt");
  return {peer.uid, peer.pid};
#else
  Credentials peer{};
  gid_t group = 0;
  check(getpeereid(socket, &peer.user, &group), "getpeereid");
#ifdef __APPLE__
  socklen_t size = sizeof peer.process;
  getsockopt(socket, SOL_LOCAL, LOCAL_PEERPID, &peer.process, &size);
#endif
  return peer;
#endif
}

}  // namespace pentaloop::sys
