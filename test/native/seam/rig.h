// A real loop that is run by hand, a turn at a time and on a clock that stands still, so that every order of events
// can be had exactly. Its clients are socket pairs, handed over as an acceptor would.
#pragma once

#include <deque>

#include "net/inbox.h"
#include "seam/seam.h"
#include "stand_in.h"

namespace stand_in {

class Client {
 public:
  explicit Client(sys::Fd fd) : fd_(std::move(fd)) {}

  // Returns how much the socket took.
  size_t send(Bytes bytes) const {
    return std::max<ssize_t>(0, sendto(fd_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL, nullptr, 0));
  }
  void finishSending() const { shutdown(fd_.get(), SHUT_WR); }
  void leave() { fd_.reset(); }

  // All that has come since the last call.
  std::string receive() {
    std::string all;
    std::array<char, 16384> buffer;
    ssize_t count = 0;
    while ((count = read(fd_.get(), buffer.data(), buffer.size())) > 0) all.append(buffer.data(), count);
    closed = count == 0 || errno != EAGAIN;
    return all;
  }

  bool closed = false;  // as of the last receive()

 private:
  sys::Fd fd_;
};

class Rig {
 public:
  explicit Rig(LoopConfig config = loopConfig(), Manifest manifest = {}) {
    seam::setClock(now_);
    config.inbox = door_.second.get();
    loop.emplace(config, table, std::move(manifest));
  }
  ~Rig() {
    loop->abandon();
    seam::setClock(0);
    seam::setPlan({});
  }

  Client connect() const {
    auto [ours, theirs] = sys::socketPair();
    sendNote(door_.first.get(), Note::kSocket, theirs.get());
    return Client(std::move(ours));
  }

  // What the loop has told the acceptor since the last call.
  std::vector<Note> notes() const {
    std::vector<Note> all;
    readNotes(door_.first.get(), [&](const AcceptorMessage& message, sys::Fd) { all.push_back(message.note); });
    return all;
  }

  // Returns the worker's block.
  uint32_t attach(const WorkerEnd& worker, uint16_t stage = 0) {
    loop->dispatcher().attach(nextBlock_, stage, worker.channel);
    return nextBlock_++;
  }

  void pass(Micros time) { seam::setClock(now_ += time); }

  void turn() {
    loop->poll(0);
    loop->work();
  }

  // Turns for as long as a thread would not sleep. False if that has no end.
  bool runDry() {
    for (int count = 0; count < 10'000; count++) {
      turn();
      if (loop->nextDeadline() > now_) return true;
    }
    return false;
  }

  // As a thread would, for as long as it has a deadline within `time`.
  void runFor(Micros time) {
    for (const Micros end = now_ + time; runDry() && loop->nextDeadline() <= end;) pass(loop->nextDeadline() - now_);
  }

  const Counters& counters() const { return table[kLoopBlock]; }

  const CounterTable table = counterTable();
  std::optional<DispatchLoop> loop;

 private:
  const std::pair<sys::Fd, sys::Fd> door_ = sys::socketPair();
  Micros now_ = 1000 * kSecond;
  uint32_t nextBlock_ = kFirstWorkerBlock;
};

}  // namespace stand_in
