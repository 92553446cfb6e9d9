#include "binding/loop_arguments.h"

#include "binding/io_support.h"
#include "binding/tls.h"
#include "codec/nghttp2.h"

namespace pentaloop::binding {
namespace {

Micros toMicros(Napi::Value ms) { return static_cast<Micros>(ms.As<Napi::Number>().DoubleValue() * kMillisecond); }

Route toRoute(Napi::Value value) {
  Route route{
      toString(field(value, "method")), toString(field(value, "path")), {}, field(value, "skipBefore").ToBoolean()};
  const Napi::Value fixed = field(value, "fixed");
  if (fixed.IsUndefined()) return route;
  route.fixed = {.status = toInt(field(fixed, "status")),
                 .type = static_cast<http::BodyType>(toInt(field(fixed, "type"))),
                 .headers = toBytes(field(fixed, "headers")),
                 .body = toBytes(field(fixed, "body"))};
  return route;
}

StageConfig toStage(Napi::Value stage) {
  StageConfig config;
  config.index = toInt(field(stage, "index"));
  config.block = toInt(field(stage, "block"));
  config.queue = toInt(field(stage, "queue"));
  config.targetP90 = toMicros(field(stage, "targetP90Ms"));
  config.relay = toBool(field(stage, "relay"));
  return config;
}

StaticConfig toStaticConfig(Napi::Value value) {
  StaticConfig config;
  config.folders = toVector(field(value, "folders"), [](Napi::Value folder) {
    return StaticConfig::Folder{toString(field(folder, "path")), toString(field(folder, "root"))};
  });
  const auto types = toVector(field(value, "types"), [](Napi::Value type) {
    return std::pair(toString(field(type, "extension")),
                     StaticConfig::Type{toString(field(type, "name")), toBool(field(type, "compressible"))});
  });
  config.types.insert(types.begin(), types.end());
  return config;
}

void readResponders(Napi::Value value, LoopConfig& config) {
  if (const Napi::Value files = field(value, "files"); files.IsObject()) config.files = toStaticConfig(files);
  if (const Napi::Value cache = field(value, "cache"); cache.IsObject()) {
    config.cache = CacheConfig{static_cast<uint64_t>(toInt64(field(cache, "sizeBytes"))),
                               static_cast<uint64_t>(toInt64(field(cache, "itemBytes")))};
  }
}

}  // namespace

std::vector<int> toDescriptors(Napi::Value value) { return toVector(value, toInt); }

http::Encoding toEncoding(Napi::Value name) {
  const auto found = std::ranges::find(http::kEncodingNames, toString(name));
  if (found == http::kEncodingNames.end()) throw sys::SystemError(EINVAL, "encoding");
  return static_cast<http::Encoding>(found - http::kEncodingNames.begin());
}

Pin toPin(Napi::Value pin) {
  return {toString(field(pin, "method")), toString(field(pin, "path")), toBool(field(pin, "offloaded"))};
}

http::StickyKey toStickyKey(Napi::Value key) {
  if (key.IsUndefined()) return {};
  return {static_cast<http::StickyKey::Kind>(toInt(field(key, "kind"))), toString(field(key, "name")),
          field(key, "ofProgram").ToBoolean()};
}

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
  config.timeouts.stall = toMicros(field(timeouts, "stallMs"));
  config.block = toInt(field(value, "block"));
  config.listeners = toDescriptors(field(value, "listeners"));
  config.inbox = toInt(field(value, "inbox"));
  config.lockStep = toBool(field(value, "lockStep"));
  // The supervisor has checked the library, but perhaps in another process.
  if (const Napi::Value version = field(value, "nghttp2"); version.IsString())
    config.http2 = h2::load(toString(version)).empty();
  config.proxyProtocol = toBool(field(value, "proxyProtocol"));
  if (const Napi::Value log = field(value, "accessLog"); log.IsObject()) config.accessLog = toLogOptions(log);
  if (const Napi::Value responders = field(value, "responders"); responders.IsObject())
    readResponders(responders, config);
  if (const Napi::Value compress = field(value, "compress"); compress.IsObject()) {
    config.compress = {toVector(field(compress, "encodings"), toEncoding),
                       static_cast<uint64_t>(toInt64(field(compress, "minBytes")))};
  }
  config.sticky = toStickyKey(field(value, "sticky"));
  if (const Napi::Value placement = field(value, "placement"); placement.IsObject()) {
    config.placing = toBool(field(placement, "learns")) ? Placing::kLearning : Placing::kPins;
    config.pins = toVector(field(placement, "pins"), toPin);
  }
  return config;
}

Manifest toManifest(Napi::Value value) {
  Manifest manifest;
  manifest.routes = toVector(field(value, "routes"), toRoute);
  manifest.stages = toVector(field(value, "stages"), toStage);
  manifest.websocket = toBool(field(value, "websocket"));
  manifest.guarded = field(value, "guarded").ToBoolean();
  if (const Napi::Value events = field(value, "takeOver"); events.IsObject()) {
    manifest.takeOver = {toBool(field(events, "upgrade")), toBool(field(events, "connect")),
                         field(events, "refused").ToBoolean(), field(events, "outlastsClose").ToBoolean()};
  }
  if (const Napi::Value waits = field(value, "waits"); waits.IsObject()) {
    manifest.waits = {.head = toMicros(field(waits, "headMs")), .idle = toMicros(field(waits, "idleMs"))};
  }
  if (const Napi::Value needs = field(value, "listener"); needs.IsObject()) {
    manifest.listener = {.description = true,
                         .checksContinue = toBool(field(needs, "checksContinue")),
                         .checksExpectation = toBool(field(needs, "checksExpectation")),
                         .hearsConnections = toBool(field(needs, "hearsConnections")),
                         .hearsErrors = toBool(field(needs, "hearsErrors"))};
  }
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

ChannelEnd toChannelEnd(Napi::Value value) {
  return {.memory = toInt(field(value, "memory")),
          .bell = toInt(field(value, "bell")),
          .rope = toInt(field(value, "rope"))};
}

Napi::Object fromChannelEnd(Napi::Env env, const ChannelEnd& end) {
  Napi::Object object = Napi::Object::New(env);
  object.Set("memory", end.memory);
  object.Set("bell", end.bell);
  object.Set("rope", end.rope);
  return object;
}

}  // namespace pentaloop::binding
