// The Port to a loop on the worker's own thread.
#include "binding/local_port.h"

#include <map>
#include <mutex>

#include "binding/port.h"
#include "loop/dispatch_loop.h"

namespace pentaloop::binding {
namespace {

class LocalPort;

// The descriptor of its counters, and its block.
using PortName = std::pair<int, uint32_t>;

struct Started {
  std::mutex mutex;
  std::map<LocalPort*, PortName> names;
};

// Never destroyed, as a worker may outlast the main thread's exit().
Started& started() {
  static auto& all = *new Started;
  return all;
}

// The loop belongs to the worker's thread, which may get stuck in the app's code, even where nothing can end it.
// Another thread then answers its clients. That is all that the mutex is for.
class LocalPort final : public Port {
 public:
  LocalPort(Napi::Function drain, Napi::Value counters, uint32_t block)
      : Port(drain, std::make_shared<Channel>(false), toCounters(counters), block), name_(toInt(counters), block) {}

  void start(const LoopConfig& config, Manifest manifest) {
    loop_ = std::make_unique<DispatchLoop>(config, table_, std::move(manifest));
    loop_->dispatcher().attach(block_, 0, channel_);
    sharesPool_ = config.placing != Placing::kNothing;
    unsettled_ = true;
    watch(loop_->poller());
    const std::lock_guard lock(started().mutex);
    started().names[this] = name_;
  }

  // For JavaScript, which may be in the middle of a batch. Returns how much of an Offer was sent.
  size_t flush(Bytes lent) {
    size_t sent = 0;
    withLoop([&](DispatchLoop& loop) {
      channel_->lent = lent;
      loop.flush();
      sent = lent.size() - std::exchange(channel_->lent, {}).size();
    });
    unsettled_ = true;
    return sent;
  }

  void stop(Mode mode) {
    withLoop([mode](DispatchLoop& loop) { loop.stop(mode); });
    unsettled_ = true;
  }

  // For what the supervisor says of the pool's workers.
  template <typename Use>
  void withDispatcher(Use use) {
    withLoop([&](DispatchLoop& loop) { use(loop.dispatcher()); });
    unsettled_ = true;
  }

  // From any thread. The loop is not destroyed, as libuv still watches its poller.
  void abandon() {
    withLoop([this](DispatchLoop& loop) {
      loop.abandon();
      abandoned_ = true;
    });
  }

 private:
  template <typename Use>
  void withLoop(Use use) {
    const std::lock_guard lock(mutex_);
    if (loop_ && !abandoned_) use(*loop_);
  }

  // The time that this takes is not the app's, which lib/runtime/stopwatch.ts has to know.
  template <typename Use>
  void runLoop(Use use) {
    const int64_t startNanos = sys::nowNanos();
    withLoop(use);
    table_[block_].loopMs.add(static_cast<double>(sys::nowNanos() - startNanos) / 1e6);
  }

  void turn() override {
    bool hasWork = false;
    runLoop([&](DispatchLoop& loop) {
      loop.poll(0);
      loop.work();
      hasWork = !inbound_.empty();
    });
    if (!hasWork) return;
    drain();
    runLoop([](DispatchLoop& loop) { loop.work(); });
  }

  Micros nextTurn() override {
    Micros deadline = kNever;
    // Replies from timers and promises, outside any batch.
    if (std::exchange(unsettled_, false) || !outbound_.empty()) runLoop([](DispatchLoop& loop) { loop.work(); });
    withLoop([&](DispatchLoop& loop) {
      deadline = inbound_.empty() ? loop.nextDeadline() : 0;
      // Its bell stays asked for while the app's timers run, which costs a pool worker one ring at most.
      if (sharesPool_ && deadline != 0) deadline = std::min(deadline, loop.dispatcher().sleep());
    });
    return deadline;
  }

  // This also runs when the worker is terminated, so that its clients get an answer.
  void onClose() override {
    {
      const std::lock_guard lock(started().mutex);
      started().names.erase(this);
    }
    abandon();
    loop_.reset();
    Port::onClose();
  }

  const PortName name_;
  std::mutex mutex_;
  std::unique_ptr<DispatchLoop> loop_;
  bool abandoned_ = false;
  bool unsettled_ = false;
  bool sharesPool_ = false;
};

}  // namespace

Napi::Value openLocalPort(Info info) {
  const auto port = std::make_shared<LocalPort>(info[0].As<Napi::Function>(), info[1], toInt(info[2]));
  const Napi::Object object = port->open();
  defineMethod(object, "start", port,
               [](LocalPort& self, Info call) { self.start(toLoopConfig(call[0]), toManifest(call[1])); });
  defineMethod(object, "stop", port, [](LocalPort& self, Info call) { self.stop(toStopMode(call[0])); });
  defineMethod(object, "flush", port, [](LocalPort& self, Info call) {
    if (call.Length() == 0) return numberFor(call, self.flush({}));
    const auto lent = call[0].As<Napi::Uint8Array>();
    return numberFor(call, self.flush({reinterpret_cast<const char*>(lent.Data()), lent.ByteLength()}));
  });
  defineMethod(object, "attach", port, [](LocalPort& self, Info call) {
    const auto channel = std::make_shared<Channel>(Channel::Side::kLoop, toChannelEnd(call[2]));
    self.withDispatcher([&](Dispatcher& dispatcher) {
      SharedPool& pool = dispatcher.pool();
      dispatcher.attach(toInt(call[0]), toBool(call[1]) ? pool.trial() : pool.heavy(), channel);
    });
  });
  defineMethod(object, "retire", port, [](LocalPort& self, Info call) {
    self.withDispatcher([&](Dispatcher& dispatcher) { dispatcher.retire(toInt(call[0])); });
  });
  defineMethod(object, "detach", port, [](LocalPort& self, Info call) {
    self.withDispatcher([&](Dispatcher& dispatcher) { dispatcher.detach(toInt(call[0])); });
  });
  return object;
}

Napi::Value abandonLocalPort(Info info) {
  const PortName wanted(toInt(info[0]), toInt(info[1]));
  const std::lock_guard lock(started().mutex);
  for (const auto& [port, name] : started().names) {
    if (name == wanted) port->abandon();
  }
  return {};
}

void abandonLocalPorts() {
  const std::lock_guard lock(started().mutex);
  for (const auto& [port, name] : started().names) port->abandon();
}

}  // namespace pentaloop::binding
