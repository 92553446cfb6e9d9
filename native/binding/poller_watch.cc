#include "binding/poller_watch.h"

#include <system_error>

#include "sys/cpu.h"
#include "sys/platform.h"

namespace pentaloop::binding {
namespace {

// Tries the real thing, on an event loop of its own: an event that arises after libuv has begun to poll.
bool probeNesting() {
  sys::Poller poller;
  const sys::Doorbell bell;
  sys::require(poller.add(bell.fd(), sys::kReadable, 0), "poll");
  uv_loop_t loop;
  sys::require(uv_loop_init(&loop), "uv_loop_init");
  bool fired = false;
  uv_poll_t poll;
  if (uv_poll_init(&loop, &poll, poller.fd()) == 0) {
    poll.data = &fired;
    uv_poll_start(&poll, UV_READABLE,
                  [](uv_poll_t* self, int status, int) { *static_cast<bool*>(self->data) = status == 0; });
    uv_run(&loop, UV_RUN_NOWAIT);
    bell.ring();
    uv_run(&loop, UV_RUN_NOWAIT);
    uv_close(reinterpret_cast<uv_handle_t*>(&poll), nullptr);
    uv_run(&loop, UV_RUN_NOWAIT);
  }
  uv_loop_close(&loop);
  poller.remove(bell.fd());
  return fired;
}

bool pollerNests() {
  if (sys::kPollerNesting != sys::Nesting::kUnknown) return sys::kPollerNesting == sys::Nesting::kWorks;
  static const bool nests = probeNesting();
  return nests;
}

}  // namespace

void PollerWatch::start(UvHandles& owner, sys::Poller& poller, std::function<void()> onEvents) {
  onEvents_ = std::move(onEvents);
  slot_.watch = this;
  if (!pollerNests()) return startRelay(owner, poller);
  sys::require(uv_poll_init(owner.uvLoop(), &slot_.poll, poller.fd()), "uv_poll_init");
  owner.own(slot_.poll);
  const auto onReadable = [](uv_poll_t* poll, int, int) { reinterpret_cast<Slot*>(poll)->watch->onEvents_(); };
  sys::require(uv_poll_start(&slot_.poll, UV_READABLE, onReadable), "uv_poll_start");
}

void PollerWatch::keepAlive(bool on) { (on ? uv_ref : uv_unref)(&slot_.handle); }

void PollerWatch::startRelay(UvHandles& owner, sys::Poller& poller) {
  relay_ = std::make_unique<Relay>(poller);
  const auto onWake = [](uv_async_t* async) {
    PollerWatch& self = *reinterpret_cast<Slot*>(async)->watch;
    self.onEvents_();
    self.resumeRelay();
  };
  sys::require(uv_async_init(owner.uvLoop(), &slot_.async, onWake), "uv_async_init");
  owner.own(slot_.async);
  try {
    relay_->thread = std::thread([this] { relay(); });
  } catch (const std::system_error& error) {
    throw sys::SystemError(error.code().value(), "pthread_create");
  }
  owner.beforeClose_.emplace_back([this] { stopRelay(); });
}

void PollerWatch::relay() {
  sys::nameThread("pentaloop-relay");
  for (;;) {
    relay_->poller.awaitEvents();
    std::unique_lock lock(relay_->mutex);
    if (relay_->stopping) return;
    relay_->loopsTurn = true;
    uv_async_send(&slot_.async);
    relay_->resumed.wait(lock, [this] { return !relay_->loopsTurn; });
  }
}

void PollerWatch::resumeRelay() {
  {
    const std::lock_guard lock(relay_->mutex);
    relay_->loopsTurn = false;
  }
  relay_->resumed.notify_one();
}

void PollerWatch::stopRelay() {
  {
    const std::lock_guard lock(relay_->mutex);
    relay_->stopping = true;
  }
  // The bell joins the poller only now: until here, the owner might have set or deleted its number by mistake.
  const int bell = relay_->stop.fd();
  relay_->stop.ring();
  relay_->poller.remove(bell);
  PENTALOOP_ASSERT(relay_->poller.add(bell, sys::kReadable, 0) == 0);
  resumeRelay();
  relay_->thread.join();
  relay_->poller.remove(bell);
}

}  // namespace pentaloop::binding
