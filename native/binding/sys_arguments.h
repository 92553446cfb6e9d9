// Arguments of pentaloop/sys, which come straight from users' code and are checked here, once.
// These throw with Node's codes: ERR_INVALID_ARG_TYPE, ERR_OUT_OF_RANGE and ERR_INVALID_STATE.
#pragma once

#include <napi.h>

#include <cstdint>
#include <span>

namespace pentaloop::binding {

[[noreturn]] void throwWrongType(Napi::Env env, const char* name, const char* expected);

int64_t integerArgument(Napi::Value value, const char* name, int64_t least, int64_t most);

// Any 32-bit integer: a negative one is the system's to refuse, with EBADF.
inline int descriptorArgument(Napi::Value value) { return integerArgument(value, "fd", INT32_MIN, INT32_MAX); }

// The memory of a Uint8Array, or of a Uint32Array. It is valid until JavaScript next runs.
std::span<uint8_t> bytesArgument(Napi::Value value, const char* name);
std::span<uint32_t> wordsArgument(Napi::Value value, const char* name);

}  // namespace pentaloop::binding
