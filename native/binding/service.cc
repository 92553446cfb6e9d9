// What a command needs to be a service. lib/bridge/service.ts describes it.
#include "sys/service.h"

#include "binding/support.h"

namespace pentaloop::binding {
namespace {

template <typename Read>
auto itemsOf(Napi::Value value, Read read) {
  const auto array = value.As<Napi::Array>();
  std::vector<decltype(read(value))> items;
  items.reserve(array.Length());
  for (uint32_t at = 0; at < array.Length(); at++) items.push_back(read(array.Get(at)));
  return items;
}

Napi::Value replaceProcess(Info info) {
  sys::replaceProcess(itemsOf(info[0], toString), itemsOf(info[1], toString), itemsOf(info[2], toInt));
}

Napi::Value relaySignals(Info info) {
  sys::relaySignals(toInt(info[0]));
  return {};
}

Napi::Value lastEndingSignal(Info info) { return numberFor(info, sys::lastEndingSignal()); }

Napi::Value reapOrphans(Info info) {
  sys::reapOrphans(toInt(info[0]));
  return {};
}

Napi::Value sendDatagram(Info info) {
  sys::sendDatagram(toString(info[0]), toString(info[1]));
  return {};
}

}  // namespace

void exportService(Napi::Object exports) {
  define(exports, "replaceProcess", replaceProcess);
  define(exports, "relaySignals", relaySignals);
  define(exports, "lastEndingSignal", lastEndingSignal);
  define(exports, "reapOrphans", reapOrphans);
  define(exports, "sendDatagram", sendDatagram);
}

}  // namespace pentaloop::binding
