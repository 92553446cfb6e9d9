// The control socket. lib/bridge/control.ts describes it.
#include "sys/control.h"

#include "binding/support.h"

namespace pentaloop::binding {
namespace {

Napi::Value listenControl(Info info) { return numberFor(info, sys::listenForCommands().release()); }

Napi::Value connectControl(Info info) { return numberFor(info, sys::connectForCommands(toInt(info[0])).release()); }

Napi::Value controlPeer(Info info) {
  const sys::Credentials peer = sys::credentialsOfPeer(toInt(info[0]));
  Napi::Object object = Napi::Object::New(info.Env());
  object.Set("uid", peer.user);
  object.Set("pid", peer.process);
  return object;
}

}  // namespace

void exportControl(Napi::Object exports) {
  define(exports, "listen", listenControl);
  define(exports, "connect", connectControl);
  define(exports, "peerOf", controlPeer);
}

}  // namespace pentaloop::binding
