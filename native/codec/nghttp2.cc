#include "codec/nghttp2.h"

#include <dlfcn.h>

#include <charconv>

namespace pentaloop::h2 {
namespace {

std::string findFunctions(const std::string& version) {
  // Within version 1 the library keeps its binary interface. 1.52 is that of the first Node 20.
  if (version.starts_with("1.")) std::from_chars(&version[2], version.data() + version.size(), lib.minorVersion);
  if (lib.minorVersion < 52) return "has nghttp2 " + version;
#define PENTALOOP_FIND_H2(Result, name, ...)                                              \
  lib.name = reinterpret_cast<decltype(lib.name)>(dlsym(RTLD_DEFAULT, "nghttp2_" #name)); \
  if (!lib.name) return "does not export nghttp2_" #name;
  PENTALOOP_NGHTTP2_FUNCTIONS(PENTALOOP_FIND_H2)
#undef PENTALOOP_FIND_H2
  lib.option_set_stream_reset_rate_limit = reinterpret_cast<decltype(lib.option_set_stream_reset_rate_limit)>(
      dlsym(RTLD_DEFAULT, "nghttp2_option_set_stream_reset_rate_limit"));
  return {};
}

}  // namespace

Functions lib;

const std::string& load(const std::string& version) {
  static const auto& problem = *new std::string(findFunctions(version));
  return problem;
}

}  // namespace pentaloop::h2
