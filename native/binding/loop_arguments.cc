#include "binding/loop_arguments.h"

#include <map>
#include <mutex>

#include "binding/io_support.h"
#include "binding/tls.h"

namespace pentaloop::binding {
namespace {

Micros toMicros(Napi::Value ms) { return static_cast<Micros>(ms.As<Napi::Number>().DoubleValue() * kMillisecond); }

FixedRoute toRoute(Napi::Value route) {
  return {.method = toString(field(route, "method")),
          .path = toString(field(route, "path")),
          .status = toInt(field(route, "status")),
          .type = static_cast<http::BodyType>(toInt(field(route, "type"))),
          .headers = toBytes(field(route, "headers")),
          .body = toBytes(field(route, "body"))};
}

StageConfig toStage(Napi::Value stage) {
  StageConfig config;
  config.index = toInt(field(stage, "index"));
  config.block = toInt(field(stage, "block"));
  config.queue = toInt(field(stage, "queue"));
  config.targetP90 = toMicros(field(stage, "targetP90Ms"));
  return config;
}

// Shared by all threads of the process. It is never destroyed, as a worker may outlast the main thread's exit().
struct Channels {
  std::mutex mutex;
  std::map<uint32_t, std::weak_ptr<Channel>> byNumber;
  uint32_t last = 0;
};

Channels& channels() {
  static auto& all = *new Channels;
  return all;
}

}  // namespace

std::vector<int> toDescriptors(Napi::Value value) { return toVector(value, toInt); }

BusDescriptors toBusDescriptors(Napi::Value named) {
  return {toInt(field(named, "busMemory")), toInt(field(named, "busBell")), toInt(field(named, "busRope"))};
}

LoopConfig toLoopConfig(Napi::Value value) {
  const Napi::Value limits = field(value, "limits");
  const Napi::Value timeouts = field(value, "timeouts");
  LoopConfig config;
  config.limits.headerBytes = toInt(field(limits, "headerBytes"));
  config.limits.bodyBytes = toInt64(field(limits, "bodyBytes"));
  config.limits.frameBytes = toInt(field(limits, "frameBytes"));
  config.limits.connections = toInt(field(limits, "connections"));
  config.limits.memoryBytes = toInt64(field(limits, "memoryBytes"));
  config.limits.queue = toInt(field(limits, "queue"));
  config.limits.inFlight = toInt(field(limits, "inFlight"));
  config.limits.subscriberBytes = toInt(field(limits, "subscriberBytes"));
  config.bus = toBusDescriptors(field(value, "named"));
  config.timeouts.head = toMicros(field(timeouts, "headMs"));
  config.timeouts.body = toMicros(field(timeouts, "bodyMs"));
  config.timeouts.idle = toMicros(field(timeouts, "idleMs"));
  config.timeouts.write = toMicros(field(timeouts, "writeMs"));
  config.timeouts.handler = toMicros(field(timeouts, "handlerMs"));
  config.timeouts.handshake = toMicros(field(timeouts, "handshakeMs"));
  config.block = toInt(field(value, "block"));
  config.listeners = toDescriptors(field(value, "listeners"));
  config.inbox = toInt(field(value, "inbox"));
  config.lockStep = toBool(field(value, "lockStep"));
  config.proxyProtocol = toBool(field(value, "proxyProtocol"));
  if (const Napi::Value log = field(value, "accessLog"); log.IsObject()) config.accessLog = toLogOptions(log);
  return config;
}

Manifest toManifest(Napi::Value value) {
  Manifest manifest;
  manifest.routes = toVector(field(value, "routes"), toRoute);
  manifest.stages = toVector(field(value, "stages"), toStage);
  manifest.websocket = toBool(field(value, "websocket"));
  if (const Napi::Value tls = field(value, "tls"); !tls.IsUndefined()) manifest.tls = toTlsContext(tls);
  const Napi::Value tcp = field(value, "tcp");
  if (tcp.IsUndefined()) return manifest;
  manifest.tcp = true;
  manifest.stateless = toBool(field(tcp, "stateless"));
  manifest.framing = {.delimiter = toBytes(field(tcp, "delimiter")),
                      .dropsCr = toBool(field(tcp, "dropsCr")),
                      .prefixBytes = toInt(field(tcp, "prefixBytes")),
                      .littleEndian = toBool(field(tcp, "littleEndian"))};
  return manifest;
}

CounterTable toCounters(Napi::Value value) { return CounterTable(sys::Mapping::ofShared(toInt(value))); }

uint32_t publishChannel(const std::shared_ptr<Channel>& channel) {
  Channels& all = channels();
  const std::lock_guard lock(all.mutex);
  std::erase_if(all.byNumber, [](const auto& entry) { return entry.second.expired(); });
  all.byNumber[++all.last] = channel;
  return all.last;
}

std::shared_ptr<Channel> findChannel(uint32_t number) {
  Channels& all = channels();
  const std::lock_guard lock(all.mutex);
  const auto found = all.byNumber.find(number);
  return found == all.byNumber.end() ? nullptr : found->second.lock();
}

}  // namespace pentaloop::binding
