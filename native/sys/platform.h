// What the operating system offers. PENTALOOP_PORTABLE forces the paths that macOS takes, so that they
// can be tested anywhere; PENTALOOP_KQUEUE picks kqueue on Linux, through libkqueue.
#pragma once

#if defined(__linux__) && !defined(PENTALOOP_PORTABLE)
#define PENTALOOP_LINUX_CALLS 1
#endif
#if !defined(__linux__) && !defined(PENTALOOP_KQUEUE)
#define PENTALOOP_KQUEUE 1
#endif

namespace pentaloop::sys {

#if defined(PENTALOOP_LINUX_CALLS) || defined(__FreeBSD__)
inline constexpr bool kBalancesListeners = true;
inline constexpr bool kCanPin = true;
#else
inline constexpr bool kBalancesListeners = false;
inline constexpr bool kCanPin = false;
#endif

// Three ways in which macOS differs. A descriptor on its way over a Unix socket can be destroyed once its sender has
// closed it. An accept that fails for want of a descriptor drops the connection. And a connection does not inherit
// the listener's keep-alive time, which closes the listener itself when it has passed.
#if defined(__APPLE__) || defined(PENTALOOP_PORTABLE)
inline constexpr bool kLosesDescriptorsInTransit = true;
inline constexpr bool kFailedAcceptDrops = true;
inline constexpr bool kInheritsKeepAlive = false;
#else
inline constexpr bool kLosesDescriptorsInTransit = false;
inline constexpr bool kFailedAcceptDrops = false;
inline constexpr bool kInheritsKeepAlive = true;
#endif

#ifdef PENTALOOP_KQUEUE
inline constexpr const char* kPollerName = "kqueue";
#else
inline constexpr const char* kPollerName = "epoll";
#endif

// Whether a poller's descriptor fires inside another poller. A portable build says no, to test the way round.
enum class Nesting : unsigned char { kWorks, kUnknown, kFails };
#ifdef PENTALOOP_PORTABLE
inline constexpr Nesting kPollerNesting = Nesting::kFails;
#elif defined(PENTALOOP_KQUEUE)
inline constexpr Nesting kPollerNesting = Nesting::kUnknown;
#else
inline constexpr Nesting kPollerNesting = Nesting::kWorks;
#endif

}  // namespace pentaloop::sys
