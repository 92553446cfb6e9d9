// What a load is to do, and what came of it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "io/load/reply_reader.h"
#include "sys/address.h"

namespace pentaloop::load {

// Finer than the engine's Micros, because a round trip on loopback takes only a few of those.
using Nanos = int64_t;

struct Plan {
  sys::Address address;
  std::vector<std::string> requests;  // as they go on the wire
  std::vector<uint32_t> order;        // indices of requests, gone through again and again
  ReplyFormat format;
  uint32_t threads = 1;
  uint32_t connections = 1;
  uint32_t pipeline = 1;
  double rate = 0;       // requests per second; 0 for a closed loop
  bool poisson = false;  // they come independently of each other, and not at equal intervals
  Nanos duration = 0;
  Nanos timeout = 0;
};

// An outcome is a status from 200 up, or one of these.
enum Failure : uint8_t { kNoConnection, kClosed, kMalformed, kTimeout, kUnsent };
inline constexpr const char* kFailureNames[] = {"connect", "closed", "malformed", "timeout", "unsent"};

inline bool isServed(int outcome) { return outcome >= 200 && outcome < 400; }

// For one of the plan's requests.
struct Tally {
  std::map<int, uint64_t> outcomes;
  uint64_t servedInTime = 0;  // before the duration ran out
  uint64_t resent = 0;
};

// For each of the plan's requests, in nanoseconds. Doubles, since that is how JavaScript takes them.
using Latencies = std::vector<std::vector<double>>;

}  // namespace pentaloop::load
