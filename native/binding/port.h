// A worker's end of its channel, joined to Node's event loop.
#pragma once

#include <thread>

#include "binding/heartbeat.h"
#include "binding/loop_arguments.h"
#include "binding/turns.h"

namespace pentaloop::binding {

class Port : public Turns {
 public:
  // `drain` runs records, and returns a Drained.
  enum Drained : uint8_t { kEmpty, kMore, kHeld };

  Port(Napi::Function drain, std::shared_ptr<Channel> channel, CounterTable table, uint32_t block)
      : Turns(drain, "pentaloop"),
        channel_(std::move(channel)),
        inbound_(channel_->inbound<RingConsumer>()),
        outbound_(channel_->outbound<RingConsumer>()),
        table_(std::move(table)),
        block_(block),
        heartbeat_(std::make_shared<Heartbeat>(env(), table_, block)) {}

  // Starts the port, and returns its object for JavaScript, with `memory` and `close`.
  Napi::Object open() {
    heartbeat_->start();
    startTurns(true);
    Napi::Object object = Napi::Object::New(env());
    object.Set("memory", expose(env(), channel_->memory().data(), channel_->memory().size(), channel_));
    defineMethod(object, "close", shared_from_this(), [](UvHandles& self, Info) { self.close(); });
    return object;
  }

 protected:
  // JavaScript returns after each handler that goes on in a promise, so that microtasks run before the next claim.
  void drain() {
    const Micros end = sys::now() + kMillisecond;
    for (int drained = enter(); drained > kEmpty && !closed() && sys::now() < end; drained = enter()) {
      if (drained == kHeld) std::this_thread::yield();
    }
  }

  void onClose() override { heartbeat_->close(); }

  const std::shared_ptr<Channel> channel_;
  RingConsumer inbound_;
  const RingConsumer outbound_;  // only to look at
  const CounterTable table_;
  const uint32_t block_;

 private:
  const std::shared_ptr<Heartbeat> heartbeat_;
};

}  // namespace pentaloop::binding
