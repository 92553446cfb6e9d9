#pragma once

namespace pentaloop::sys {

// Blocks until one of two descriptors is readable, without the help of a poller. It may return early.
void waitReadable(int first, int second);

}  // namespace pentaloop::sys
