#pragma once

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
  kFree = 'f',       // from a lock-step loop: its connection has ended
};

// All have one size, so each read takes exactly one.
struct Letter {
  Note note{};
  sys::Peer peer{};

  std::span<char> bytes() { return {reinterpret_cast<char*>(this), sizeof *this}; }
};

// 0 or -errno.
inline int sendNote(int socket, Note note, int passed = -1, const sys::Peer& peer = {}) {
  Letter letter{note, peer};
  return sys::sendWithDescriptor(socket, letter.bytes(), passed);
}

// Shows `visit` each Letter and Fd that has come. A connection's Fd is empty if the process had no room for it.
// False once the other side has closed.
template <typename Visit>
bool readNotes(int socket, Visit visit) {
  for (;;) {
    Letter letter;
    sys::Fd passed;
    const int result = sys::receiveWithDescriptor(socket, letter.bytes(), passed);
    // Any other failure passes, and the poller goes on reporting what has not been read.
    if (result <= 0) return result != 0 && result != -ECONNRESET;
    visit(letter, std::move(passed));
  }
}

}  // namespace pentaloop
