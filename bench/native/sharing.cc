// Two loops of one server, each with its worker on its own thread as under `symped`, serve requests one after the
// other. It is made to be traced: a store to a mark tells whose memory accesses follow. With an argument, the loops
// are given one block of counters, which the trace has to show.
#include <barrier>
#include <cstdio>
#include <thread>

#include "net/inbox.h"
#include "stand_in.h"

using namespace stand_in;

namespace {

constexpr int kRequests = 100;

// The first loop's, the second's, and nobody's.
volatile char marks[3];

class Served {
 public:
  Served(const CounterTable& table, uint32_t block) {
    LoopConfig config = loopConfig();
    config.block = block;
    config.inbox = door_.second.get();
    loop_.emplace(config, table, Manifest{});
    loop_->dispatcher().attach(block, 0, worker_.channel);
    sendNote(door_.first.get(), Note::kSocket, wire_.second.get());
  }
  ~Served() { loop_->abandon(); }

  void request() {
    constexpr Bytes kRequest = "GET / HTTP/1.1\r\nHost: a\r\n\r\n";
    PENTALOOP_ASSERT(write(wire_.first.get(), kRequest.data(), kRequest.size()) > 0);
    loop_->poll(0);
    loop_->work();
    const std::optional<Delivery> delivery = worker_.next();
    PENTALOOP_ASSERT(delivery && worker_.trySend(replyTo(delivery->record.id), "Hello, World!"));
    loop_->work();
    loop_->nextDeadline();
    std::array<char, 256> reply;
    PENTALOOP_ASSERT(read(wire_.first.get(), reply.data(), reply.size()) > 0);
  }

 private:
  const std::pair<sys::Fd, sys::Fd> door_ = sys::socketPair();
  const std::pair<sys::Fd, sys::Fd> wire_ = sys::socketPair();
  WorkerEnd worker_{false};
  std::optional<DispatchLoop> loop_;
};

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): what cannot start should abort
int main(int argc, char**) {
  std::printf("%p\n", const_cast<char*>(marks));
  const CounterTable table = counterTable();
  std::barrier turn(2);
  const auto run = [&](int index) {
    Served served(table, kLoopBlock + (argc > 1 ? 0 : index));
    served.request();
    for (int whose = 0; whose < 2; whose++) {
      turn.arrive_and_wait();
      if (whose != index) continue;
      // By now the other thread has stopped spinning at the barrier, and sleeps.
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
      marks[index] = 1;
      for (int count = 0; count < kRequests; count++) served.request();
      marks[2] = 1;
    }
    turn.arrive_and_wait();
  };
  const std::jthread first(run, 0);
  const std::jthread second(run, 1);
}
