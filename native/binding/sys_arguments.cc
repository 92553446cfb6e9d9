#include "binding/sys_arguments.h"

#include <cmath>
#include <string>

namespace pentaloop::binding {
namespace {

[[noreturn]] void throwCoded(const Napi::Error& error, const char* code) {
  error.Set("code", Napi::String::New(error.Env(), code));
  throw error;
}

bool isDetached(Napi::Value array) {
  napi_value buffer = nullptr;
  bool detached = false;
  napi_get_typedarray_info(array.Env(), array, nullptr, nullptr, nullptr, &buffer, nullptr);
  napi_is_detached_arraybuffer(array.Env(), buffer, &detached);
  return detached;
}

template <typename Element>
std::span<Element> elements(Napi::Value value, const char* name, napi_typedarray_type wanted, const char* expected) {
  napi_typedarray_type type{};
  size_t length = 0;
  void* data = nullptr;
  if (napi_get_typedarray_info(value.Env(), value, &type, &length, &data, nullptr, nullptr) != napi_ok ||
      type != wanted) {
    throwWrongType(value.Env(), name, expected);
  }
  // A detached buffer looks empty, and a call that then moved nothing would look like a success.
  if (length == 0 && isDetached(value)) {
    throwCoded(Napi::TypeError::New(value.Env(), std::string(name) + " is detached"), "ERR_INVALID_STATE");
  }
  return {static_cast<Element*>(data), length};
}

}  // namespace

void throwWrongType(Napi::Env env, const char* name, const char* expected) {
  throwCoded(Napi::TypeError::New(env, std::string(name) + " must be " + expected), "ERR_INVALID_ARG_TYPE");
}

int64_t integerArgument(Napi::Value value, const char* name, int64_t least, int64_t most) {
  double number = 0;
  if (napi_get_value_double(value.Env(), value, &number) != napi_ok) throwWrongType(value.Env(), name, "a number");
  if (number >= least && number <= most && number == std::floor(number)) return static_cast<int64_t>(number);
  const std::string message = std::string(name) + " must be an integer from " + std::to_string(least) + " to " +
                              std::to_string(most) + ", not " + value.ToString().Utf8Value();
  throwCoded(Napi::RangeError::New(value.Env(), message), "ERR_OUT_OF_RANGE");
}

std::span<uint8_t> bytesArgument(Napi::Value value, const char* name) {
  return elements<uint8_t>(value, name, napi_uint8_array, "a Buffer or a Uint8Array");
}

std::span<uint32_t> wordsArgument(Napi::Value value, const char* name) {
  return elements<uint32_t>(value, name, napi_uint32_array, "a Uint32Array");
}

}  // namespace pentaloop::binding
