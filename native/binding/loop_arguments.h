// Reads the objects that lib/bridge/engine.ts describes. Their values have been checked there.
#pragma once

#include "binding/support.h"
#include "core/context.h"
#include "memory/queue/channel.h"

namespace pentaloop::binding {

inline Napi::Value field(Napi::Value object, const char* name) { return object.As<Napi::Object>().Get(name); }

inline std::string toBytes(Napi::Value value) {
  const auto array = value.As<Napi::Uint8Array>();
  return array.ByteLength() == 0 ? "" : std::string(reinterpret_cast<const char*>(array.Data()), array.ByteLength());
}

template <typename Convert>
auto toVector(Napi::Value value, Convert convert) {
  const auto array = value.As<Napi::Array>();
  std::vector<decltype(convert(value))> items;
  items.reserve(array.Length());
  for (uint32_t i = 0; i < array.Length(); i++) items.push_back(convert(array.Get(i)));
  return items;
}

std::vector<int> toDescriptors(Napi::Value value);
http::Encoding toEncoding(Napi::Value name);
Pin toPin(Napi::Value pin);
// Undefined gives one of no kind.
http::StickyKey toStickyKey(Napi::Value key);
BusDescriptors toBusDescriptors(Napi::Value named);
LoopConfig toLoopConfig(Napi::Value value);
Manifest toManifest(Napi::Value value);
// From the descriptor of the shared mapping.
CounterTable toCounters(Napi::Value value);
// From whether the whole server closes.
inline Mode toStopMode(Napi::Value value) { return toBool(value) ? Mode::kClosing : Mode::kHandingOver; }

ChannelEnd toChannelEnd(Napi::Value value);
Napi::Object fromChannelEnd(Napi::Env env, const ChannelEnd& end);

// Gives `target` a method that calls `body(self, info)`. `self` lives as long as the method does.
template <typename Self, typename Body>
void defineMethod(Napi::Object target, const char* name, std::shared_ptr<Self> self, Body body) {
  addMethod(target, name, [self = std::move(self), body](Info info) { return body(*self, info); });
}

}  // namespace pentaloop::binding
