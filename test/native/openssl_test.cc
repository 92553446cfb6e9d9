#include "codec/tls/openssl.h"

#include "check.h"

namespace {

using namespace pentaloop::tls;

template <unsigned long kVersion>
unsigned long version() {
  return kVersion;
}

// A program in which every name is found.
template <unsigned long kVersion>
void* exporting(const char*) {
  return reinterpret_cast<void*>(version<kVersion>);
}

bool refuses(Lookup lookup, const char* why) {
  try {
    findFunctions(lookup);
    return false;
  } catch (const Error& error) {
    return std::string(error.code()) == "ERR_TLS_UNAVAILABLE" && std::string(error.what()).ends_with(why);
  }
}

TEST(openSslMustBeThereWholeAndOfAKnownVersion) {
  CHECK(findFunctions(exporting<0x30600000>).SSL_read != nullptr);
  CHECK(refuses(exporting<0x1010117f>, "has version 1"));
  CHECK(findFunctions(exporting<0x40000000>).SSL_read != nullptr);
  CHECK(refuses(exporting<0x50000000>, "has version 5"));
  CHECK(refuses([](const char*) -> void* { return nullptr; }, "does not export OpenSSL_version_num"));
  CHECK(
      refuses([](const char* name) { return std::string(name) == "SSL_read" ? nullptr : exporting<0x30000000>(name); },
              "does not export SSL_read"));
}

}  // namespace
