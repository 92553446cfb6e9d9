// Decides what of a body a GET or HEAD gets: preconditions and ranges, as in RFC 9110, 13.2.2.
#pragma once

#include "codec/http_fields.h"

namespace pentaloop::http {

// What a request's conditions are held against.
struct Validators {
  Bytes etag;
  Bytes lastModified;
};

struct Selection {
  int status = 200;  // or 206, 304, 412 or 416
  uint64_t start = 0;
  uint64_t length = 0;
};

inline bool isCondition(const Field& field) { return equalsLower(field.name.substr(0, 3), "if-") || field.is("range"); }

// `lines` are the request's. A request for several separate ranges gets the whole.
Selection select(Bytes lines, Validators validators, uint64_t sizeBytes, bool takesRanges);
// The line for a 206 or a 416, and else nothing.
std::string contentRangeOf(const Selection& selection, uint64_t sizeBytes);

}  // namespace pentaloop::http
