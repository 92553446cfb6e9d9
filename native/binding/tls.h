// Reads and makes the objects that lib/bridge/tls.ts describes.
#pragma once

#include "binding/support.h"
#include "codec/tls/session.h"

namespace pentaloop::binding {

// From TlsSettings.
std::shared_ptr<const tls::Context> toTlsContext(Napi::Value settings);
// From what createContext() returned.
std::shared_ptr<const tls::Context> unwrapTlsContext(Napi::Value handle);
Napi::Value tlsOutcomeOf(Napi::Env env, const tls::Session& session);
Napi::Error tlsError(Napi::Env env, const tls::Error& error);

}  // namespace pentaloop::binding
