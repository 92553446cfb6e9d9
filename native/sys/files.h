#pragma once

#include <string>

namespace pentaloop::sys {

// Opens a file under `root` for reading, and follows no symbolic link on the way there. So a path that has been
// resolved and checked cannot be led elsewhere in the meantime. It may wait for a disk. A descriptor or -errno.
int openBeneath(const std::string& root, const std::string& relative);

}  // namespace pentaloop::sys
