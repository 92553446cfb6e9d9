// Writing to a descriptor that other processes share. Any of them can make it blocking at any time: libuv does when
// it starts a child, and Node when it exits.
#pragma once

#include <sys/types.h>

#include <string_view>

#include "sys/fd.h"

namespace pentaloop::sys {

// Waits for a disk, but not for a reader. Returns a byte count or -errno.
ssize_t writeAtOnce(int fd, std::string_view bytes);

// False if the time has passed first.
bool awaitWritable(int fd, int timeoutMs);

// A non-blocking descriptor of the same terminal, which nobody shares. Empty if `fd` is no terminal that can be opened.
Fd reopenTerminal(int fd);

}  // namespace pentaloop::sys
