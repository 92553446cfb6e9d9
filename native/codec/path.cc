#include "codec/path.h"

#include "codec/http_syntax.h"

namespace pentaloop::http {
namespace {

enum Mark : uint8_t { kEscape = 1, kDot = 2, kStrange = 4 };

constexpr auto kMarks = [] {
  std::array<uint8_t, 256> marks{};
  for (int c = 0x80; c < 256; c++) marks[c] = kStrange;
  marks['\\'] = marks['#'] = kStrange;
  marks['%'] = kEscape | kDot;
  marks['.'] = kDot;
  return marks;
}();

constexpr Bytes kHexDigits = "0123456789ABCDEF";

bool isUnreserved(char c) { return isDigit(c) || isLetter(c) || Bytes("-._~").find(c) != Bytes::npos; }

Bytes respell(Bytes path, std::string& out) {
  out.clear();
  // Right after a % that starts no escape, a decoded digit would complete one, and be decoded again by the app.
  size_t guardedUntil = 0;
  for (size_t at = 0; at < path.size(); at++) {
    const int high = path[at] == '%' && at + 2 < path.size() ? hexValue(path[at + 1]) : -1;
    const int low = high < 0 ? high : hexValue(path[at + 2]);
    if (low < 0) {
      out += path[at];
      if (path[at] == '%') guardedUntil = out.size() + 2;
      continue;
    }
    at += 2;
    const char decoded = static_cast<char>(high * 16 + low);
    if (isUnreserved(decoded) && out.size() >= guardedUntil) {
      out += decoded;
    } else {
      out.append({'%', kHexDigits[high], kHexDigits[low]});
    }
  }
  return out;
}

bool hasDotSegment(Bytes path) {
  for (size_t at = path.find("/."); at != Bytes::npos; at = path.find("/.", at + 2)) {
    const Bytes rest = path.substr(at + 2, 2);
    if (rest.empty() || rest[0] == '/' || rest == "." || rest == "./") return true;
  }
  return false;
}

}  // namespace

Path canonicalPath(Bytes target, std::string& scratch) {
  if (const size_t scheme = target.starts_with('/') ? Bytes::npos : target.find("//"); scheme != Bytes::npos) {
    takeFront(target, target.find_first_of("/?", scheme + 2));
    if (!target.starts_with('/')) return {scratch = "/"};
  }
  uint8_t seen = 0;
  size_t size = 0;
  for (; size < target.size() && target[size] != '?'; size++) seen |= kMarks[static_cast<uint8_t>(target[size])];
  const Bytes text = seen & kEscape ? respell(target.substr(0, size), scratch) : target.substr(0, size);
  return {text, (seen & kStrange) != 0 || ((seen & kDot) != 0 && hasDotSegment(text))};
}

}  // namespace pentaloop::http
