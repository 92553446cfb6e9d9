// The two kinds of Port: to a loop on the worker's own thread, and to a loop on another.
#include <thread>

#include "binding/poller_watch.h"
#include "binding/port.h"
#include "loop/loop.h"

namespace pentaloop::binding {
namespace {

class LocalPort final : public Port {
 public:
  LocalPort(Napi::Function drain, CounterTable table, uint32_t block) : Port(drain, false, std::move(table), block) {}

  void start(const LoopConfig& config, Manifest manifest) {
    loop_ = std::make_unique<Loop>(config, table_, std::move(manifest));
    loop_->dispatcher().attach(block_, 0, channel_);
    uv_timer_init(uvLoop(), &timer_);
    own(timer_);
    watch_.start(*this, loop_->poller(), [this] { turn(); });
  }

  // For JavaScript, which may be in the middle of a batch.
  void flush() {
    if (loop_) loop_->flush();
    unsettled_ = true;
  }

  void stop(Mode mode) {
    if (loop_) loop_->stop(mode);
    unsettled_ = true;
  }

 private:
  void turn() override {
    loop_->poll(0);
    loop_->work();
    if (inbound_.empty()) return;
    drain();
    if (loop_) loop_->work();
  }

  bool maySleep() override {
    if (!loop_) return true;
    // Replies from timers and promises, outside any batch.
    if (std::exchange(unsettled_, false) || !outbound_.empty()) loop_->work();
    const Micros deadline = loop_->nextDeadline();
    if (deadline == 0 || !inbound_.empty()) return false;
    if (deadline < timerAt_) {
      timerAt_ = deadline;
      uv_update_time(uvLoop());
      uv_timer_start(&timer_, onTimer, std::max(1, sys::timeoutMs(deadline, sys::now())), 0);
    }
    return true;
  }

  static void onTimer(uv_timer_t* timer) {
    auto& self = ownerOf<LocalPort>(timer);
    self.timerAt_ = kNever;
    self.turn();
  }

  // This also runs when the worker is terminated, so that its clients get an answer.
  void onClose() override {
    if (loop_) loop_->abandon();
    loop_.reset();
    // On a thread that goes on, the channel lasts until it is collected.
    channel_->files().clear();
    Port::onClose();
  }

  std::unique_ptr<Loop> loop_;
  PollerWatch watch_;
  uv_timer_t timer_{};
  Micros timerAt_ = kNever;
  bool unsettled_ = true;
};

class RemotePort final : public Port {
 public:
  RemotePort(Napi::Function drain, CounterTable table, uint32_t block) : Port(drain, true, std::move(table), block) {}

  // Returns the channel's number.
  uint32_t start() {
    sys::require(uv_poll_init(uvLoop(), &bell_, channel_->workerBell().fd()), "uv_poll_init");
    own(bell_);
    uv_poll_start(&bell_, UV_READABLE, [](uv_poll_t* handle, int, int) {
      auto& self = ownerOf<RemotePort>(handle);
      self.channel_->workerBell().clear();
      self.turn();
    });
    uv_check_init(uvLoop(), &check_);
    own(check_);
    // Timers run next. If one is slow, the loop should not take this worker for an idle one.
    uv_check_start(&check_, [](uv_check_t* handle) { ownerOf<RemotePort>(handle).inbound_.wake(); });
    return publishChannel(channel_);
  }

  void wakeLoop() {
    if (channel_->outbound<RingProducer>().takeSleepingConsumer()) channel_->loopBell().ring();
  }

 private:
  static constexpr Micros kTurn = kMillisecond;

  // JavaScript returns after each handler that goes on in a promise, so that microtasks run before the next claim.
  void turn() override {
    const Micros end = sys::now() + kTurn;
    for (int drained = drain(); drained > kEmpty && !closed() && sys::now() < end; drained = drain()) {
      if (drained == kHeld) std::this_thread::yield();
    }
  }

  bool maySleep() override {
    if (!outbound_.empty() || inbound_.takeWaitingProducer()) wakeLoop();
    return inbound_.empty() && inbound_.sleep();
  }

  uv_poll_t bell_{};
  uv_check_t check_{};
};

Napi::Value openLocal(Info info) {
  const auto port = std::make_shared<LocalPort>(info[0].As<Napi::Function>(), toCounters(info[1]), toInt(info[2]));
  const Napi::Object object = port->open();
  defineMethod(object, "start", port,
               [](LocalPort& self, Info call) { self.start(toLoopConfig(call[0]), toManifest(call[1])); });
  defineMethod(object, "stop", port, [](LocalPort& self, Info call) { self.stop(toStopMode(call[0])); });
  defineMethod(object, "flush", port, [](LocalPort& self, Info) { self.flush(); });
  return object;
}

Napi::Value openRemote(Info info) {
  const auto port = std::make_shared<RemotePort>(info[0].As<Napi::Function>(), toCounters(info[1]), toInt(info[2]));
  Napi::Object object = port->open();
  object.Set("channel", port->start());
  defineMethod(object, "flush", port, [](RemotePort& self, Info) { self.wakeLoop(); });
  return object;
}

}  // namespace

void exportPorts(Napi::Object exports) {
  define(exports, "openLocal", openLocal);
  define(exports, "openRemote", openRemote);
}

}  // namespace pentaloop::binding
