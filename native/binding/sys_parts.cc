// The rest of pentaloop/sys: the poller, buffer rings and the clock.
#include <algorithm>

#include "binding/poller_watch.h"
#include "binding/support.h"
#include "binding/sys_arguments.h"
#include "memory/buffer_ring.h"
#include "sys/clock.h"

namespace pentaloop::binding {

void exportSysSockets(Napi::Object exports);

namespace {

// Gives `target` a function that returns a number, and keeps `self` alive for as long as that function lives.
template <typename Self, typename Method>
void bind(Napi::Object target, const char* name, const std::shared_ptr<Self>& self, Method method) {
  addMethod(target, name, [self, method](Info info) { return numberFor(info, std::invoke(method, *self, info)); });
}

class Watcher : public UvHandles {
 public:
  explicit Watcher(Napi::Function listener) : UvHandles(listener, "pentaloop.Poller") {}

  void start(std::shared_ptr<sys::Poller> poller, bool keepAlive) {
    poller_ = std::move(poller);
    startOrClose([this] { watch_.start(*this, *poller_, [this] { enter(); }); });
    watch_.keepAlive(keepAlive);
  }

 private:
  void onClose() override { poller_.reset(); }

  std::shared_ptr<sys::Poller> poller_;
  PollerWatch watch_;
};

class UserPoller {
 public:
  int set(Info info) {
    const int fd = descriptorArgument(info[0]);
    const uint32_t interest = integerArgument(info[1], "events", 0, 2 * sys::kEdge - 1);
    const uint64_t token = info[2].IsUndefined() ? fd : integerArgument(info[2], "token", 0, UINT32_MAX);
    if (!poller_) return -EBADF;
    const int result = poller_->modify(fd, interest, token);
    return result == -ENOENT ? poller_->add(fd, interest, token) : result;
  }

  int remove(Info info) { return poller_ ? poller_->remove(descriptorArgument(info[0])) : -EBADF; }

  int poll(Info info) {
    const auto out = wordsArgument(info[0], "out");
    const int timeoutMs = integerArgument(info[1], "timeoutMs", 0, INT32_MAX);
    if (!poller_) return -EBADF;
    if (out.size() < 2) return -ENOBUFS;
    if (timeoutMs > 0 && !watcher_.expired()) return -EBUSY;
    sys::Event events[sys::Poller::kMaxEvents];
    const int count = poller_->wait({events, std::min(std::size(events), out.size() / 2)}, timeoutMs);
    for (int i = 0; i < count; i++) {
      out[2 * i] = events[i].token;
      out[2 * i + 1] = events[i].ready;
    }
    return count;
  }

  int watch(Info info) {
    if (!info[0].IsFunction()) throwWrongType(info.Env(), "listener", "a function");
    if (!poller_) throw sys::SystemError(EBADF, "watch");
    unwatch(info);
    const auto watcher = std::make_shared<Watcher>(info[0].As<Napi::Function>());
    watcher->start(poller_, toBool(info[1]));
    watcher_ = watcher;
    return 0;
  }

  int unwatch(Info) {
    if (const auto watcher = std::exchange(watcher_, {}).lock()) watcher->close();
    return 0;
  }

  int close(Info info) {
    unwatch(info);
    poller_.reset();
    return 0;
  }

 private:
  std::shared_ptr<sys::Poller> poller_ = std::make_shared<sys::Poller>();
  std::weak_ptr<Watcher> watcher_;  // it keeps itself alive, and may be closed by the end of its thread
};

Napi::Value createPoller(Info info) {
  const auto poller = std::make_shared<UserPoller>();
  const Napi::Object object = Napi::Object::New(info.Env());
  bind(object, "set", poller, &UserPoller::set);
  bind(object, "delete", poller, &UserPoller::remove);
  bind(object, "poll", poller, &UserPoller::poll);
  bind(object, "watch", poller, &UserPoller::watch);
  bind(object, "unwatch", poller, &UserPoller::unwatch);
  bind(object, "close", poller, &UserPoller::close);
  return object;
}

// lib/io/sys/buffer-ring.ts checks the sizes, and knows which buffers are held.
Napi::Value createBufferRing(Info info) {
  const auto ring = std::make_shared<BufferRing>(toInt(info[0]), toInt(info[1]));
  const Napi::Object object = Napi::Object::New(info.Env());
  object.Set("slab", expose(info.Env(), ring->at(0), size_t{ring->count()} * ring->sizeBytes(), ring));
  bind(object, "acquire", ring, [](BufferRing& self, Info) {
    const uint32_t index = self.acquire();
    return index == BufferRing::kNone ? -ENOBUFS : static_cast<int>(index);
  });
  bind(object, "release", ring, [](BufferRing& self, Info call) {
    self.release(toInt(call[0]));
    return 0;
  });
  return object;
}

Napi::Object numbers(Napi::Env env, std::initializer_list<std::pair<const char*, size_t>> fields) {
  const Napi::Object object = Napi::Object::New(env);
  for (const auto& [name, value] : fields) object.Set(name, Napi::Number::New(env, value));
  return object;
}

}  // namespace

void exportSys(Napi::Object exports) {
  exportSysSockets(exports);
  define(exports, "createPoller", createPoller);
  define(exports, "createBufferRing", createBufferRing);
  define(exports, "now", [](Info info) { return numberFor(info, sys::nowNanos() / 1e6); });
  exports.Set("events", numbers(exports.Env(), {{"READABLE", sys::kReadable},
                                                {"WRITABLE", sys::kWritable},
                                                {"EOF", sys::kEof},
                                                {"HANGUP", sys::kHangup},
                                                {"ERROR", sys::kError},
                                                {"EDGE", sys::kEdge}}));
}

}  // namespace pentaloop::binding
