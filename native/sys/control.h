// The socket by which a command reaches a running server. It is named after the server's process, and is no port.
#pragma once

#include <sys/types.h>

#include "sys/fd.h"

namespace pentaloop::sys {

// For this process, once. On Linux the socket has no file. Elsewhere its file goes at exit(), or else when the next
// server of the same user starts.
Fd listenForCommands();

// Throws if that process does not listen.
Fd connectForCommands(pid_t process);

// Who is at the other end of a Unix socket, as the kernel says.
struct Credentials {
  uid_t user;
  pid_t process;  // 0 where the system does not tell
};
Credentials credentialsOfPeer(int socket);

}  // namespace pentaloop::sys
