#pragma once

#include "loop/context.h"
#include "sys/sockets.h"

namespace pentaloop {

// What the acceptor and a loop say to each other: one byte, over a socket that can carry a descriptor.
// That works alike between threads and between processes.
enum class Note : char {
  kSocket = 's',  // with a connection, either way
  kYield = 'y',   // to a lock-step loop: others are waiting
  kFree = 'f',    // from a lock-step loop: its connection has ended
};

// 0 or -errno.
inline int sendNote(int socket, Note note, int passed = -1) {
  return sys::sendWithDescriptor(socket, static_cast<char>(note), passed);
}

// Shows `visit` each Note and Fd that has come. The Fd of a kSocket is empty if the process had no room for it.
// False once the other side has closed.
template <typename Visit>
bool readNotes(int socket, Visit visit) {
  for (;;) {
    char note = 0;
    sys::Fd passed;
    const int result = sys::receiveWithDescriptor(socket, note, passed);
    if (result <= 0) return result == -EAGAIN;
    visit(static_cast<Note>(note), std::move(passed));
  }
}

}  // namespace pentaloop
