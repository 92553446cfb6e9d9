// Gives a request's path its one spelling. Guards, routes, files and metrics all start from that.
#pragma once

#include <string>

#include "memory/bytes.h"

namespace pentaloop::http {

struct Path {
  // Still URL-encoded, but with unreserved characters decoded and hex digits in upper case (RFC 3986, 6.2.2).
  Bytes text;
  // Programs read it in different ways: it has a dot segment, a backslash, a # or a raw byte beyond ASCII.
  bool ambiguous = false;
};

// From a target in origin or absolute form. The text lies in `target` or, if it had to be respelled, in `scratch`.
Path canonicalPath(Bytes target, std::string& scratch);

}  // namespace pentaloop::http
