// HTTP's dates (RFC 9110, 5.6.7), in seconds since 1970.
#pragma once

#include <optional>

#include "memory/bytes.h"

namespace pentaloop::http {

// Exactly one date, in one of the three forms. A cache must take `anyCase` (RFC 9111, 4.2).
std::optional<int64_t> parseDate(Bytes text, bool anyCase = false);
std::string formatDate(int64_t seconds);

}  // namespace pentaloop::http
