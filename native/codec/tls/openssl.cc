#include "codec/tls/openssl.h"

#include <dlfcn.h>

namespace pentaloop::tls {
namespace {

// A major version may change any declaration, so each is admitted once openssl.h has been checked against it.
constexpr unsigned long kOldestMajor = 3;
constexpr unsigned long kNewestMajor = 4;

[[noreturn]] void unavailable(const std::string& why) {
  throw Error("ERR_TLS_UNAVAILABLE",
              "The option tls needs a build of Node that exports OpenSSL 3 or 4, and this one " + why);
}

template <typename Function>
void find(Lookup lookup, const char* name, Function& function) {
  function = reinterpret_cast<Function>(lookup(name));
  if (!function) unavailable(std::string("does not export ") + name);
}

}  // namespace

Functions openssl;

Functions findFunctions(Lookup lookup) {
  unsigned long (*version)() = nullptr;
  find(lookup, "OpenSSL_version_num", version);
  const unsigned long major = version() >> 28;
  if (major < kOldestMajor || major > kNewestMajor) unavailable("has version " + std::to_string(major));
  Functions found{};
#define PENTALOOP_FIND(Result, name, ...) find(lookup, #name, found.name);
  PENTALOOP_OPENSSL_FUNCTIONS(PENTALOOP_FIND)
#undef PENTALOOP_FIND
  return found;
}

void loadOpenSsl() {
  [[maybe_unused]] static const bool loaded = [] {
    openssl = findFunctions([](const char* name) { return dlsym(RTLD_DEFAULT, name); });
    return true;
  }();
}

const char* takeReason() {
  const char* reason = openssl.ERR_reason_error_string(openssl.ERR_peek_error());
  openssl.ERR_clear_error();
  return reason ? reason : "unknown error";
}

}  // namespace pentaloop::tls
