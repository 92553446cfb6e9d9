// A worker's end of its channel, joined to Node's event loop. The thread only ever sleeps in libuv, so timers,
// promises and sockets of the app work as they do anywhere.
#pragma once

#include <thread>

#include "binding/file_opening.h"
#include "binding/loop_arguments.h"
#include "binding/pulse.h"
#include "binding/uv_handles.h"
#include "sys/thread_times.h"

namespace pentaloop::binding {

class Port : public UvHandles {
 public:
  // `drain` runs records, and returns a Drained.
  enum Drained : uint8_t { kEmpty, kMore, kHeld };

  Port(Napi::Function drain, std::shared_ptr<Channel> channel, CounterTable table, uint32_t block)
      : UvHandles(drain.Env(), "pentaloop"),
        channel_(std::move(channel)),
        inbound_(channel_->inbound<RingConsumer>()),
        outbound_(channel_->outbound<RingConsumer>()),
        table_(std::move(table)),
        block_(block),
        drain_(Napi::Persistent(drain)) {}

  // Starts the port, and returns its object for JavaScript, with `memory` and `close`.
  Napi::Object open() {
    table_[block_].threadId.set(sys::threadId());
    uv_prepare_init(uvLoop(), &prepare_);
    uv_idle_init(uvLoop(), &idle_);
    own(prepare_);
    own(idle_);
    uv_prepare_start(&prepare_, [](uv_prepare_t* handle) { ownerOf<Port>(handle).beforePoll(); });
    startPulse(uvLoop(), pulse_, [](uv_timer_t* timer) { ownerOf<Port>(timer).onPulse(); });
    own(pulse_);
    onPulse();
    Napi::Object object = Napi::Object::New(env());
    object.Set("memory", expose(env(), channel_->memory().data(), channel_->memory().size(), channel_));
    defineMethod(object, "close", shared_from_this(), [](UvHandles& self, Info) { self.close(); });
    defineMethod(object, "openFile", std::static_pointer_cast<Port>(shared_from_this()),
                 [](Port& self, Info call) { return FileOpening::start(call, self.channel_); });
    return object;
  }

 protected:
  // Does a bounded amount of work.
  virtual void turn() = 0;
  // The thread is about to sleep. False if it must not.
  virtual bool maySleep() = 0;

  // JavaScript returns after each handler that goes on in a promise, so that microtasks run before the next claim.
  void drain() {
    const Micros end = sys::now() + kMillisecond;
    for (int drained = enter(drain_); drained > kEmpty && !closed() && sys::now() < end; drained = enter(drain_)) {
      if (drained == kHeld) std::this_thread::yield();
    }
  }

  void onClose() override {
    // On a thread that goes on, the channel lasts until it is collected.
    channel_->files().clear();
    drain_.Reset();
  }

  const std::shared_ptr<Channel> channel_;
  RingConsumer inbound_;
  const RingConsumer outbound_;  // only to look at
  const CounterTable table_;
  const uint32_t block_;

 private:
  void onPulse() { markAlive(table_[block_]); }

  void beforePoll() {
    table_[block_].beat.add();
    // An active idle handle keeps libuv's poll from blocking.
    if (maySleep()) {
      uv_idle_stop(&idle_);
    } else {
      uv_idle_start(&idle_, [](uv_idle_t* handle) { ownerOf<Port>(handle).turn(); });
    }
  }

  Napi::FunctionReference drain_;
  uv_prepare_t prepare_{};
  uv_idle_t idle_{};
  uv_timer_t pulse_{};
};

}  // namespace pentaloop::binding
