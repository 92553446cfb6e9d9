// What a worker needs to start in a process of its own, and to end. lib/bridge/processes.ts describes it.
#include <uv.h>

#include <condition_variable>
#include <deque>
#include <filesystem>
#include <mutex>
#include <set>
#include <thread>

#include "binding/local_port.h"
#include "binding/loop_arguments.h"
#include "io/background.h"
#include "sys/cpu.h"
#include "sys/sockets.h"

namespace pentaloop::binding {
namespace {

constexpr int kSendPatienceMs = 1000;

// Unlike exit(), this waits for no thread that runs the app.
[[noreturn]] void endProcess(int code) {
  abandonLocalPorts();
  io::Background::finishAll();
  _exit(code);
}

// A worker process's end of a socket from its supervisor. Descriptors come over it, and the process lasts no longer
// than it does, whatever the app is doing.
class ParentWatch {
 public:
  // Never destroyed, as its thread runs on during exit().
  static ParentWatch& get() {
    static auto& only = *new ParentWatch;
    return only;
  }

  void hold(int socket) {
    std::thread([this, socket] {
      sys::nameThread("pentaloop-line");
      while (receive(socket)) {
      }
      std::error_code ignored;
      const std::lock_guard lock(mutex_);
      for (const std::string& path : paths_) std::filesystem::remove_all(path, ignored);
      endProcess(1);
    }).detach();
  }

  void removeAtEnd(std::string path) {
    const std::lock_guard lock(mutex_);
    paths_.insert(std::move(path));
  }

  // Empty if the process had no room for it.
  sys::Fd take() {
    std::unique_lock lock(mutex_);
    arrival_.wait(lock, [this] { return !arrived_.empty(); });
    sys::Fd fd = std::move(arrived_.front());
    arrived_.pop_front();
    return fd;
  }

 private:
  bool receive(int socket) {
    char byte = 0;
    sys::Fd fd;
    sys::awaitSocket(socket, POLLIN, -1);
    const int result = sys::receiveWithDescriptor(socket, {&byte, 1}, fd);
    if (result <= 0) return result == -EAGAIN;
    const std::lock_guard lock(mutex_);
    arrived_.push_back(std::move(fd));
    arrival_.notify_one();
    return true;
  }

  std::mutex mutex_;
  std::condition_variable arrival_;
  std::deque<sys::Fd> arrived_;
  std::set<std::string> paths_;
};

Napi::Value createSocketPair(Info info) {
  auto [own, other] = sys::socketPair();
  Napi::Array pair = Napi::Array::New(info.Env());
  pair.Set(0U, own.release());
  pair.Set(1U, other.release());
  return pair;
}

Napi::Value sendDescriptor(Info info) {
  const int socket = toInt(info[0]);
  char byte = 0;
  int result = 0;
  do {
    result = sys::sendWithDescriptor(socket, {&byte, 1}, toInt(info[1]));
  } while (result == -EAGAIN && sys::awaitSocket(socket, POLLOUT, kSendPatienceMs));
  // These two say that the process has died, of which its exit will tell more.
  if (result != -EPIPE && result != -ECONNRESET) sys::require(result, "sendmsg");
  return {};
}

Napi::Value watchParent(Info info) {
  ParentWatch::get().hold(toInt(info[0]));
  return {};
}

Napi::Value removeWithParent(Info info) {
  ParentWatch::get().removeAtEnd(toString(info[0]));
  return {};
}

Napi::Value receiveDescriptor(Info info) {
  char byte = 0;
  sys::Fd fd;
  sys::receiveWithDescriptor(toInt(info[0]), {&byte, 1}, fd);
  if (!fd) throw sys::SystemError(EMFILE, "recvmsg");
  return numberFor(info, fd.release());
}

Napi::Value duplicateDescriptor(Info info) { return numberFor(info, sys::Fd::duplicate(toInt(info[0])).release()); }

Napi::Value takeDescriptor(Info info) {
  sys::Fd fd = ParentWatch::get().take();
  if (!fd) throw sys::SystemError(EMFILE, "recvmsg");
  return numberFor(info, fd.release());
}

Napi::Value pendingRequests(Info info) {
  uv_loop_t* loop = nullptr;
  napi_get_uv_event_loop(info.Env(), &loop);
  return numberFor(info, loop->active_reqs.count);
}

Napi::Value exitNow(Info info) { endProcess(toInt(info[0])); }

}  // namespace

void exportProcesses(Napi::Object exports) {
  define(exports, "createSocketPair", createSocketPair);
  define(exports, "sendDescriptor", sendDescriptor);
  define(exports, "watchParent", watchParent);
  define(exports, "removeWithParent", removeWithParent);
  define(exports, "takeDescriptor", takeDescriptor);
  define(exports, "receiveDescriptor", receiveDescriptor);
  define(exports, "duplicate", duplicateDescriptor);
  define(exports, "pendingRequests", pendingRequests);
  define(exports, "exit", exitNow);
}

}  // namespace pentaloop::binding
