#include "binding/support.h"

#include <uv.h>

namespace pentaloop::binding {
namespace {

template <typename T>
std::optional<T> optionalField(Napi::Object object, const char* name, T (*convert)(Napi::Value)) {
  const Napi::Value value = object.Get(name);
  if (value.IsUndefined()) return std::nullopt;
  return convert(value);
}

}  // namespace

Napi::Error systemError(Napi::Env env, int number, const std::string& call, const std::string& subject) {
  char code[32];
  char text[128];
  uv_err_name_r(-number, code, sizeof code);
  uv_strerror_r(-number, text, sizeof text);
  Napi::Error error = Napi::Error::New(env, call + " " + code + ": " + text + (subject.empty() ? "" : ", " + subject));
  error.Set("code", Napi::String::New(env, code));
  error.Set("errno", Napi::Number::New(env, -number));
  error.Set("syscall", Napi::String::New(env, call));
  return error;
}

sys::Address toAddress(Napi::Value value) {
  const auto object = value.As<Napi::Object>();
  if (const auto path = optionalField(object, "path", toString)) return sys::Address::ofPath(*path);
  return sys::Address::ofIp(toString(object.Get("host")), toInt(object.Get("port")));
}

sys::SocketOptions toSocketOptions(Napi::Value value) {
  const auto object = value.As<Napi::Object>();
  return {
      .noDelay = optionalField(object, "noDelay", toBool),
      .lingerMs = optionalField(object, "lingerMs", toInt),
      .deferAcceptMs = optionalField(object, "deferAcceptMs", toInt),
      .congestion = optionalField(object, "congestion", toString),
      .keepAliveMs = optionalField(object, "keepAliveMs", toInt),
      .keepAliveIntervalMs = optionalField(object, "keepAliveIntervalMs", toInt),
      .keepAliveProbes = optionalField(object, "keepAliveProbes", toInt),
      .receiveBufferBytes = optionalField(object, "receiveBufferBytes", toInt),
      .sendBufferBytes = optionalField(object, "sendBufferBytes", toInt),
  };
}

Napi::ArrayBuffer expose(Napi::Env env, void* data, size_t size, std::shared_ptr<void> owner) {
  return Napi::ArrayBuffer::New(env, data, size, [owner = std::move(owner)](Napi::Env, void*) {});
}

}  // namespace pentaloop::binding
