// What a command needs to be a service: to become another program, to stand in for a child, and to talk to systemd.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

namespace pentaloop::sys {

// The process keeps its id, and the descriptors in `kept`. The first argument is the program's file.
[[noreturn]] void replaceProcess(std::vector<std::string> arguments, std::vector<std::string> environment,
                                 const std::vector<int>& kept);

// From now on, the signals that are sent to this process go to `child` instead. Those of a terminal's keys do not,
// since the terminal sends them to the child too. With 0, signals have their default effect again.
void relaySignals(pid_t child);

// The last that has asked the child to end, or 0.
int lastEndingSignal();

// Reaps the children that have ended. It stops at `own`, whose status is another's to take.
void reapOrphans(pid_t own);

// To a Unix socket, without waiting. A name that begins with @ is an abstract one.
void sendDatagram(const std::string& name, std::string_view text);

}  // namespace pentaloop::sys
