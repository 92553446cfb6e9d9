// What a reply's headers allow a shared cache to do (RFC 9111 and RFC 5861). Times are in seconds.
#pragma once

#include <optional>
#include <vector>

#include "codec/http_fields.h"

namespace pentaloop::http {

// A directive that is there but malformed, or there twice, gives the shortest time that it could mean.
struct CacheControl {
  explicit CacheControl(Bytes lines, Bytes lowerName = "cache-control");

  std::optional<int64_t> maxAge;
  std::optional<int64_t> sharedMaxAge;
  std::optional<int64_t> staleWhileRevalidate;
  std::optional<int64_t> staleIfError;
  bool isPublic = false;
  bool isPrivate = false;
  bool noStore = false;
  bool noCache = false;
  bool mustRevalidate = false;
  bool mustUnderstand = false;

 private:
  void read(Bytes list);
};

struct CachePolicy {
  int64_t lifetime = 0;
  int64_t age = 0;  // when it was received
  int64_t staleWhileRevalidate = 0;
  int64_t staleIfError = 0;
  bool forEveryone = false;       // also for requests with credentials
  std::vector<std::string> vary;  // in lower case, sorted
};

// Nothing, unless the reply states its freshness and may be given to other clients. `now` is since 1970.
std::optional<CachePolicy> cachePolicyOf(int status, Bytes lines, int64_t now);

// The headers to keep of a reply: not those about its connection, nor its age.
std::string storedFields(Bytes lines);
// Those of a stored reply, after a 304 with `lines` (RFC 9111, 3.2).
std::string updatedFields(Bytes stored, Bytes lines);

// Adds what tells a request's variant from others, by one field. Different values never add the same text.
void appendVariant(std::string& key, Bytes requestLines, Bytes lowerName);

// The target that a Location names, if that is on this host.
std::optional<Bytes> targetOnHost(Bytes location, Bytes lowerHost);

}  // namespace pentaloop::http
