// Joins a sys::Poller to Node's event loop.
//
// Normally libuv polls the poller's own descriptor, which costs nothing extra. But on some systems a kqueue
// inside another kqueue is accepted and never fires. That is probed once, and where it is so, a thread waits
// in the poller and wakes the loop.
#pragma once

#include <uv.h>

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "binding/uv_handles.h"
#include "sys/doorbell.h"
#include "sys/poller.h"

namespace pentaloop::binding {

// A member of a UvHandles subclass. It stops when its owner closes.
class PollerWatch {
 public:
  PollerWatch() = default;
  PollerWatch(const PollerWatch&) = delete;

  // Calls `onEvents` on this thread, once per turn of the event loop, for as long as `poller` has events;
  // it may also be called with none. It must not throw, and may close the owner.
  // Call this once, after the owner's constructor. `poller` must stay open until the owner's close().
  // Throws a SystemError, after which the owner has to be closed.
  void start(UvHandles& owner, sys::Poller& poller, std::function<void()> onEvents);

  // Whether the watch keeps the event loop alive, as it does at first.
  void keepAlive(bool on);

 private:
  // The way round. The thread and the event loop take turns, so a busy loop is not woken again and again.
  struct Relay {
    explicit Relay(sys::Poller& watched) : poller(watched) {}
    sys::Poller& poller;
    sys::Doorbell stop;
    std::mutex mutex;
    std::condition_variable resumed;
    bool loopsTurn = false;
    bool stopping = false;
    std::thread thread;
  };

  // A handle's `data` is its owner, so the way back to the watch lies beside the handle.
  struct Slot {
    union {
      uv_handle_t handle;
      uv_poll_t poll;
      uv_async_t async;
    };
    PollerWatch* watch;
  };

  void startRelay(UvHandles& owner, sys::Poller& poller);
  void relay();
  void resumeRelay();
  void stopRelay();

  Slot slot_{};
  std::function<void()> onEvents_;
  std::unique_ptr<Relay> relay_;
};

}  // namespace pentaloop::binding
