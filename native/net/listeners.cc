#include "net/listeners.h"

#include <system_error>

#include "io/standard_stream.h"

namespace pentaloop {
namespace {

constexpr Micros kPause = 50 * kMillisecond;

}  // namespace

void reportExhaustion(Counters& server, int error, Micros now) {
  if (!server.exhaustedAt.takeTurnToReport(now)) return;
  const char* advice = error == EMFILE ? " (EMFILE). Raise the limit with ulimit -n" : "";
  io::report("new connections have to wait: " + std::generic_category().message(error) + advice);
}

Listeners::Listeners(const std::vector<int>& fds, sys::Poller& poller, Counters& server)
    : poller_(poller), server_(server) {
  for (const int fd : fds) fds_.push_back(sys::Fd::duplicate(fd));
}

bool Listeners::canGoOn(int result, Micros now) {
  if (result == -EAGAIN) return false;
  // accept(2): the other errors belong to one connection.
  if (result != -EMFILE && result != -ENFILE && result != -ENOBUFS && result != -ENOMEM) return true;
  // The listener stays readable. Closing a spare descriptor would not help, as another thread can take it.
  reportExhaustion(server_, -result, now);
  resumeAt_ = now + kPause;
  watch(false);
  return false;
}

void Listeners::watch(bool on) {
  watched_ = on;
  for (const sys::Fd& fd : fds_) {
    if (!on) {
      poller_.remove(fd.get());
    } else if (poller_.add(fd.get(), sys::kReadable, tokenOf(Source::kListener, fd.get())) != 0) {
      resumeAt_ = sys::now() + kPause;
    }
  }
}

void Listeners::close() {
  if (watched_) watch(false);
  fds_.clear();
}

}  // namespace pentaloop
