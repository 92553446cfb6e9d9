// Kills the process groups of running commands if this process dies without a chance to, as by SIGKILL.
//
// Only another process can do that. So the first command starts a shell, which is told of each group through a pipe,
// and acts when the pipe closes. PR_SET_PDEATHSIG would reach only a group's leader, and only on Linux.
#pragma once

#include <sys/types.h>

namespace pentaloop::io {

// Guards a group while it exists. End it before the leader is reaped, after which the id may name a stranger.
class GroupGuard {
 public:
  // Call it before the program starts, so that guarding the group then takes only one write.
  static void prepare();

  explicit GroupGuard(pid_t group);
  GroupGuard(const GroupGuard&) = delete;
  ~GroupGuard();

 private:
  const pid_t group_;
};

}  // namespace pentaloop::io
