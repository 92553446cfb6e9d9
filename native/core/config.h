// What a loop is told. lib/types/options.ts explains the limits and timeouts.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "codec/encodings.h"
#include "codec/framing.h"
#include "codec/http_reply.h"
#include "codec/sticky_key.h"
#include "codec/tls/context.h"
#include "io/log_writer.h"
#include "memory/queue/bus.h"
#include "sys/clock.h"

namespace pentaloop {

struct Limits {
  uint32_t headerBytes = 0;
  uint64_t bodyBytes = 0;
  uint32_t frameBytes = 0;
  uint32_t connections = 0;
  uint64_t memoryBytes = 0;
  uint32_t queue = 0;
  uint32_t inFlight = 0;
  uint32_t subscriberBytes = 0;
};

// 0 is off.
struct Timeouts {
  Micros head = 0;
  Micros body = 0;
  Micros idle = 0;
  Micros write = 0;
  Micros handler = 0;
  Micros handshake = 0;
  Micros stall = 0;
};

// How long a request waits while no worker that could take it moves: 10 s more than it takes one to count as stuck in
// lib/monitoring/readiness.ts, so that a balancer can turn away first.
inline Micros longestWait(const Timeouts& timeouts) { return std::max(5 * kSecond, timeouts.stall) + 10 * kSecond; }

inline Micros deadlineAfter(Micros start, Micros timeout) { return timeout == 0 ? kNever : start + timeout; }

struct FixedReply {
  int status = 200;
  http::BodyType type = http::BodyType::kNone;
  std::string headers;
  std::string body;
  bool dated = false;
};

struct Route {
  std::string method;  // empty for any
  std::string path;
  std::optional<FixedReply> fixed;  // which the loop sends by itself
  bool skipBefore = false;
};

// Requests that an option has given their place.
struct Pin {
  std::string method;  // empty for any
  std::string path;
  bool offloaded = false;
};

// What decides where a request runs.
enum class Placing : uint32_t { kNothing, kPins, kLearning };

struct StageConfig {
  uint32_t index = 0;  // from 1: stage 0 takes what connections bring
  uint32_t block = 0;  // of counters
  uint32_t queue = 0;
  Micros targetP90 = 0;
  bool relay = false;  // its worker only passes jobs on, so it is handed all that come
};

// The requests at which a node:http server takes the connection over. It gets the bytes, from the head on, as TCP.
struct TakeOver {
  bool upgrade = false;
  bool connect = false;
  bool refused = false;        // a head that the loop's parser refuses is Node's to judge
  bool outlastsClose = false;  // as under Node, such a connection is the program's to end
};

// What a node:http listener needs of its requests, and no other app pays for.
struct ListenerNeeds {
  bool description = false;        // of the connection
  bool checksContinue = false;     // it sends 100 Continue itself, or does not
  bool checksExpectation = false;  // any other
  bool hearsConnections = false;   // before their first request
  bool hearsErrors = false;        // it answers malformed heads
};

// What the loop has to know of the app. A reload brings a new one, with the same `tcp` and framing.
struct Manifest {
  bool tcp = false;
  bool stateless = false;
  bool websocket = false;
  bool guarded = false;  // it has a `before`
  TakeOver takeOver;
  ListenerNeeds listener;
  std::optional<Timeouts> waits;  // its `head` and `idle`, which a program may change at any time
  Framing framing;
  std::vector<Route> routes;
  std::vector<StageConfig> stages;
  std::shared_ptr<const tls::Context> tls;  // null for a plain server
};

struct StaticConfig {
  struct Folder {
    std::string path;  // that leads to it, without a slash at its end
    std::string root;
  };
  struct Type {
    std::string name;
    bool compressible = false;
  };

  std::vector<Folder> folders;
  std::unordered_map<std::string, Type> types;  // by extension
};

// What files and the cache need of the option `compress`.
struct CompressConfig {
  std::vector<http::Encoding> encodings;  // none without it
  uint64_t minBytes = 0;
};

struct CacheConfig {
  uint64_t sizeBytes = 0;
  uint64_t itemBytes = 0;
};

struct LoopConfig {
  Limits limits;
  Timeouts timeouts;
  BusDescriptors bus;
  uint32_t block = 0;          // of counters
  std::vector<int> listeners;  // the loop duplicates these two
  int inbox = -1;              // a socket to the acceptor
  bool lockStep = false;       // the acceptor sends one connection at a time
  bool proxyProtocol = false;
  bool http2 = false;
  std::optional<io::LogOptions> accessLog;
  Placing placing = Placing::kNothing;
  std::vector<Pin> pins;
  http::StickyKey sticky;
  std::optional<StaticConfig> files;
  std::optional<CacheConfig> cache;
  CompressConfig compress;
};

}  // namespace pentaloop
