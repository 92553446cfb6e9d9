#include "run/front_thread.h"

#include "sys/cpu.h"
#include "sys/error.h"

namespace pentaloop::run {
namespace {

// Each moves one read of every link, and these together more than a Unix socket holds.
constexpr int kLastTurns = 16;

}  // namespace

// Its counters are its own, since the copies count the same connections.
FrontThread::FrontThread(Config config)
    : loop_(CounterTable(sys::Mapping(2 * sizeof(Counters))), 1, config.handshakeTimeout),
      front_(loop_, std::move(config.steering), std::move(config.copies), config.headBytes) {
  front_.timeouts().head = config.headTimeout;
  loop_.listen(config.listener, front_, std::move(config.credentials));
  sys::require(loop_.context().poller.add(bell_.fd(), sys::kReadable, tokenOf(Source::kBell, bell_.fd())), "poll");
  thread_ = std::thread([this] {
    sys::nameThread("pentaloop-front");
    serve();
  });
}

FrontThread::~FrontThread() {
  between([this](SocketLoop& loop, Front&) {
    loop.stopListening();
    ended_ = true;
  });
  thread_.join();
  for (int turn = 0; turn < kLastTurns; turn++) loop_.turn();
  loop_.connections().closeAll();
}

void FrontThread::serve() {
  SocketLoop::Events events;
  std::unique_lock lock(mutex_);
  while (!ended_) {
    const Micros deadline = loop_.nextDeadline();
    lock.unlock();
    const auto ready = loop_.wait(events, deadline);
    lock.lock();
    const auto isBell = [this](const sys::Event& event) { return event.token == tokenOf(Source::kBell, bell_.fd()); };
    if (std::ranges::any_of(ready, isBell)) bell_.clear();
    loop_.turn(ready);
  }
}

}  // namespace pentaloop::run
