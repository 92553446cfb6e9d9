// Gives a request's path its one spelling. Guards, routes, files and metrics all start from that.
#pragma once

#include <string>

#include "memory/bytes.h"

namespace pentaloop::http {

struct Path {
  // What may stand in a segment as it is (RFC 3986, 3.3) does, and all else is escaped, in upper case. So two paths
  // whose segments decode alike are the same text. It can be three times as long as it was sent.
  Bytes text;
  // Programs read it in different ways: it has a dot segment, a backslash or a #.
  bool ambiguous = false;
};

// From a target in origin or absolute form. The text lies in `target` or, if it had to be respelled, in `scratch`.
Path canonicalPath(Bytes target, std::string& scratch);

}  // namespace pentaloop::http
