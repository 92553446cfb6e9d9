// What every part of the binding shares: errors, arguments, and memory shown to JavaScript.
#pragma once

#include <napi.h>

#include <memory>
#include <optional>
#include <string>

#include "sys/address.h"
#include "sys/error.h"
#include "sys/socket_options.h"

namespace pentaloop::binding {

// An Error with Node's `code`, `errno` and `syscall`.
Napi::Error systemError(Napi::Env env, int number, const std::string& call, const std::string& subject = {});

// Runs `body`, and turns the engine's exceptions into JavaScript's.
template <typename Body>
auto guarded(Napi::Env env, Body body) {
  try {
    return body();
  } catch (const sys::SystemError& error) {
    throw systemError(env, error.number(), error.what(), error.subject());
  } catch (const std::bad_alloc&) {
    throw systemError(env, ENOMEM, "malloc");
  }
}

using Info = const Napi::CallbackInfo&;

// Gives `target` a guarded function. What `body` captures lives until that function is collected.
template <typename Body>
void addMethod(Napi::Object target, const char* name, Body body) {
  const auto call = [body](Info info) { return guarded(info.Env(), [&] { return body(info); }); };
  target.Set(name, Napi::Function::New(target.Env(), call, name));
}

using Callback = Napi::Value (*)(Info);

// The same for a plain function, with one instance of the template for all of them.
inline void define(Napi::Object target, const char* name, Callback callback) { addMethod(target, name, callback); }

inline Napi::Value numberFor(Info info, double value) { return Napi::Number::New(info.Env(), value); }

// These throw a TypeError for a value of another type.
inline int toInt(Napi::Value value) { return value.As<Napi::Number>().Int32Value(); }
inline int64_t toInt64(Napi::Value value) { return value.As<Napi::Number>().Int64Value(); }
inline bool toBool(Napi::Value value) { return value.As<Napi::Boolean>().Value(); }
inline std::string toString(Napi::Value value) { return value.As<Napi::String>().Utf8Value(); }

// From { path } or { host, port } with a numeric host.
sys::Address toAddress(Napi::Value value);
sys::SocketOptions toSocketOptions(Napi::Value value);

// Shows native memory to JavaScript, and keeps `owner` for as long as the buffer lives.
Napi::ArrayBuffer expose(Napi::Env env, void* data, size_t size, std::shared_ptr<void> owner);

}  // namespace pentaloop::binding
