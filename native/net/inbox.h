#pragma once

#include <thread>

#include "core/context.h"
#include "sys/sockets.h"

namespace pentaloop {

// What the acceptor and a loop say to each other: a few bytes, over a socket that can carry a descriptor.
// That works alike between threads and between processes.
enum class Note : char {
  kSocket = 's',     // with a new connection, either way
  kResumed = 'r',    // with one that a loop has served: its peer may be known from a PROXY header alone
  kKeptAlive = 'k',  // the same, for an HTTP connection between two requests
  kYield = 'y',      // to a lock-step loop: others are waiting
  kProbe = 'p',      // to a loop, which only counts it: that shows whether it runs
  kFree = 'f',       // from a lock-step loop: its connection has ended
};

// All have one size, so each read takes exactly one.
struct AcceptorMessage {
  Note note{};
  sys::Peer peer{};

  std::span<char> bytes() { return {reinterpret_cast<char*>(this), sizeof *this}; }
};

// 0 or -errno.
inline int sendNote(int socket, Note note, int passed = -1, const sys::Peer& peer = {}) {
  AcceptorMessage message{note, peer};
  return sys::sendWithDescriptor(socket, message.bytes(), passed);
}

// Gives the acceptor a connection, which the loop with these counters may then close. 0 or -errno.
inline int passBack(int socket, const Counters& counters, Note note, int passed, const sys::Peer& peer = {}) {
  [[maybe_unused]] const double before = counters.passedBack.get();
  const int result = sendNote(socket, note, passed, peer);
  if (result != 0 || !sys::kLosesDescriptorsInTransit) return result;
  // The acceptor's thread does nothing that takes long.
  const Micros deadline = sys::now() + 100 * kMillisecond;
  while (counters.passedBack.get() == before && sys::now() < deadline) std::this_thread::yield();
  return 0;
}

// Shows `visit` each AcceptorMessage and Fd that has come. A connection's Fd is empty if the process had no room for
// it. False once the other side has closed.
template <typename Visit>
bool readNotes(int socket, Visit visit) {
  for (;;) {
    AcceptorMessage message;
    sys::Fd passed;
    const int result = sys::receiveWithDescriptor(socket, message.bytes(), passed);
    // Any other failure passes, and the poller goes on reporting what has not been read.
    if (result <= 0) return result != 0 && result != -ECONNRESET;
    visit(message, std::move(passed));
  }
}

}  // namespace pentaloop
