// Gives native work its turns in Node's event loop. The thread only ever sleeps in libuv, so timers, promises and
// sockets of the app work as they do anywhere.
#pragma once

#include "binding/poller_watch.h"
#include "sys/clock.h"

namespace pentaloop::binding {

class Turns : public UvHandles {
 public:
  // Whether the watched poller keeps the thread alive, as it does at first.
  void keepAlive(bool on) { watch_.keepAlive(on); }

 protected:
  using UvHandles::UvHandles;

  // Does a bounded amount of work.
  virtual void turn() = 0;
  // The thread is about to sleep. Returns when a turn is due: 0 for now, or kNever.
  virtual Micros nextTurn() = 0;

  // Unless it `holdsThread`, only a turn that is due now keeps the thread alive.
  void startTurns(bool holdsThread) {
    uv_prepare_init(uvLoop(), &prepare_);
    uv_timer_init(uvLoop(), &timer_);
    own(prepare_);
    own(timer_);
    if (!holdsThread) unref();
    uv_idle_init(uvLoop(), &idle_);
    own(idle_);
    uv_prepare_start(&prepare_, [](uv_prepare_t* handle) { ownerOf<Turns>(handle).beforePoll(); });
  }

  // A turn is also due while `poller` has events.
  void watch(sys::Poller& poller) {
    watch_.start(*this, poller, [this] { turn(); });
  }

 private:
  void beforePoll() {
    const Micros deadline = nextTurn();
    // An active idle handle keeps libuv's poll from blocking.
    if (deadline == 0) {
      uv_idle_start(&idle_, [](uv_idle_t* handle) { ownerOf<Turns>(handle).turn(); });
      return;
    }
    uv_idle_stop(&idle_);
    if (deadline >= timerAt_) return;
    timerAt_ = deadline;
    uv_update_time(uvLoop());
    uv_timer_start(&timer_, onTimer, std::max(1, sys::timeoutMs(deadline, sys::now())), 0);
  }

  static void onTimer(uv_timer_t* timer) {
    auto& self = ownerOf<Turns>(timer);
    self.timerAt_ = kNever;
    self.turn();
  }

  PollerWatch watch_;
  uv_prepare_t prepare_{};
  uv_idle_t idle_{};
  uv_timer_t timer_{};
  Micros timerAt_ = kNever;
};

}  // namespace pentaloop::binding
