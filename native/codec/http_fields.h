// Reads header lines that are known to be well formed: a request's after the parser, or a reply's from a worker.
#pragma once

#include <algorithm>
#include <utility>

#include "codec/http_syntax.h"

namespace pentaloop::http {

struct Field {
  Bytes name;
  Bytes value;  // trimmed
  Bytes line;   // with its end

  bool is(Bytes lower) const { return equalsLower(name, lower); }
};

// `lines` are whole, and may end with the empty one.
template <typename Visit>
void forEachField(Bytes lines, Visit visit) {
  for (size_t end = lines.find('\n'); end != Bytes::npos; end = lines.find('\n')) {
    const Bytes line = takeFront(lines, end + 1);
    const size_t colon = line.find(':');
    if (colon == Bytes::npos || colon + 1 == end) continue;
    visit(Field{line.substr(0, colon), trimmed(line.substr(colon + 1, end - colon - 2)), line});
  }
}

// All values of a field as one list. False if it is absent.
inline bool joinField(Bytes lines, Bytes lower, std::string& joined) {
  bool found = false;
  forEachField(lines, [&](const Field& field) {
    if (field.is(lower)) joined.append(std::exchange(found, true) ? ", " : "").append(field.value);
  });
  return found;
}

inline std::string fieldOf(Bytes lines, Bytes lower) {
  std::string joined;
  joinField(lines, lower, joined);
  return joined;
}

template <typename Keep>
std::string fieldsWhere(Bytes lines, Keep keep) {
  std::string kept;
  forEachField(lines, [&](const Field& field) { kept.append(keep(field) ? field.line : ""); });
  return kept;
}

// As takeElement(), for a list whose elements may hold quoted strings. Entity tags have no escapes.
inline Bytes takeQuotedElement(Bytes& list, bool escapes = true) {
  size_t end = 0;
  for (bool quoted = false; end < list.size() && (quoted || list[end] != ','); end++) {
    if (list[end] == '"') quoted = !quoted;
    if (list[end] == '\\' && quoted && escapes) end++;
  }
  const Bytes element = takeFront(list, end);
  takeFront(list, 1);
  return trimmed(element);
}

inline void appendLower(std::string& to, Bytes text) {
  for (const char c : text) to += c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c;
}

// -1 unless it is all digits. A larger number counts as `most`, which must be below 2^59.
constexpr int64_t parseDigits(Bytes text, int64_t most) {
  int64_t number = 0;
  for (const char c : text) {
    if (!isDigit(c)) return -1;
    number = std::min(most, number * 10 + (c - '0'));
  }
  return text.empty() ? -1 : number;
}

}  // namespace pentaloop::http
