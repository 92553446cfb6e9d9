// What a command needs to be a service. lib/bridge/service.ts describes it.
#include "sys/service.h"

#include "binding/loop_arguments.h"

namespace pentaloop::binding {
namespace {

Napi::Value replaceProcess(Info info) {
  sys::replaceProcess(toVector(info[0], toString), toVector(info[1], toString), toVector(info[2], toInt));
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
