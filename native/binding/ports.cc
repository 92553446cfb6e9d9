// The Port to a loop on another thread or in another process, and the channels for it.
#include "binding/local_port.h"
#include "binding/port.h"

namespace pentaloop::binding {
namespace {

class RemotePort;

// A worker of a shared pool has one for each loop.
std::vector<RemotePort*>& portsOfThread() {
  thread_local std::vector<RemotePort*> all;
  return all;
}

class RemotePort final : public Port {
 public:
  using Port::Port;

  void start() {
    sys::require(uv_poll_init(uvLoop(), &bell_, channel_->workerBell().fd()), "uv_poll_init");
    own(bell_);
    portsOfThread().push_back(this);
    uv_poll_start(&bell_, UV_READABLE, [](uv_poll_t* handle, int, int) {
      auto& self = ownerOf<RemotePort>(handle);
      self.channel_->workerBell().clear();
      self.turn();
    });
    uv_check_init(uvLoop(), &check_);
    own(check_);
    // Timers run next. If one is slow, the loop should not take this worker for an idle one.
    uv_check_start(&check_, [](uv_check_t* handle) { ownerOf<RemotePort>(handle).inbound_.wake(); });
  }

  void wakeLoop() {
    if (channel_->outbound<RingProducer>().takeSleepingConsumer()) channel_->loopBell().ring();
  }

 private:
  void turn() override {
    // Something in this process has written where it must not. Its end is how the supervisor comes to replace it.
    PENTALOOP_ASSERT(!inbound_.foundBroken() && !outbound_.foundBroken());
    // To the other loops too, this worker is busy.
    for (RemotePort* port : portsOfThread()) port->inbound_.wake();
    drain();
  }

  Micros nextTurn() override {
    if (!outbound_.empty() || inbound_.takeWaitingProducer()) wakeLoop();
    return inbound_.empty() && inbound_.sleep() ? kNever : 0;
  }

  void onClose() override {
    std::erase(portsOfThread(), this);
    Port::onClose();
  }

  uv_poll_t bell_{};
  uv_check_t check_{};
};

Napi::Value openRemote(Info info) {
  const auto channel = std::make_shared<Channel>(Channel::Side::kWorker, toChannelEnd(info[3]));
  const auto port =
      std::make_shared<RemotePort>(info[0].As<Napi::Function>(), channel, toCounters(info[1]), toInt(info[2]));
  const Napi::Object object = port->open();
  port->start();
  defineMethod(object, "flush", port, [](RemotePort& self, Info) { self.wakeLoop(); });
  defineMethod(object, "unref", port, [](RemotePort& self, Info) { self.unref(); });
  return object;
}

Napi::Value createChannel(Info info) {
  const auto channel = std::make_shared<std::optional<ChannelDescriptors>>(std::in_place);
  Napi::Object object = Napi::Object::New(info.Env());
  object.Set("loopEnd", fromChannelEnd(info.Env(), channel->value().loopEnd()));
  object.Set("workerEnd", fromChannelEnd(info.Env(), channel->value().workerEnd()));
  defineMethod(object, "close", channel, [](auto& self, Info) { self.reset(); });
  return object;
}

}  // namespace

void exportPorts(Napi::Object exports) {
  define(exports, "openLocal", openLocalPort);
  define(exports, "abandon", abandonLocalPort);
  define(exports, "openRemote", openRemote);
  define(exports, "createChannel", createChannel);
}

}  // namespace pentaloop::binding
