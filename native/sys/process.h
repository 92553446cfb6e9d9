// Other processes: starting them, and telling whether they have ended.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "sys/fd.h"

namespace pentaloop::sys {

struct Pipe {
  Fd read;
  Fd write;
};

// Both ends are blocking and close-on-exec.
Pipe openPipe();

struct Program {
  std::string file;  // looked up in `searchPath` unless it has a slash
  std::string searchPath;
  std::vector<std::string> arguments;    // without the program's name
  std::vector<std::string> environment;  // NAME=value
  std::string directory;                 // empty for the caller's
};

// Starts a program as the leader of a new process group, with default signal handling and with only these
// three descriptors. posix_spawn copies no page tables, so its cost does not grow with the caller's memory.
// A SystemError says "chdir" when the directory is at fault.
pid_t spawn(const Program& program, int input, int output, int errors);

// Waits for a child to end, and leaves it unreaped: until then its id cannot name another process or group.
void awaitExit(pid_t child);

struct Exit {
  int code = -1;   // -1 after a signal
  int signal = 0;  // 0 after an exit
};
Exit reap(pid_t child);

// True once the process has been reaped, or if it is the caller's child and only waits for that.
bool hasEnded(pid_t process);

}  // namespace pentaloop::sys
