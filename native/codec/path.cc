#include "codec/path.h"

#include "codec/http_syntax.h"

namespace pentaloop::http {
namespace {

enum Mark : uint8_t { kRespell = 1, kDot = 2, kStrange = 4 };

constexpr bool isPlain(char c) {
  return isDigit(c) || isLetter(c) || Bytes("-._~!$&'()*+,;=:@").find(c) != Bytes::npos;
}

constexpr auto kMarks = [] {
  std::array<uint8_t, 256> marks{};
  for (int c = 0; c < 256; c++) marks[c] = c == '/' || isPlain(static_cast<char>(c)) ? 0 : kRespell;
  marks['\\'] = marks['#'] = kStrange;
  marks['%'] = kRespell | kDot;
  marks['.'] = kDot;
  return marks;
}();

constexpr Bytes kHexDigits = "0123456789ABCDEF";

void appendEscape(std::string& out, uint8_t byte) { out.append({'%', kHexDigits[byte >> 4], kHexDigits[byte & 15]}); }

Bytes respell(Bytes path, std::string& out) {
  out.clear();
  // Right after a % that starts no escape, a decoded digit would complete one, and be decoded again by the app.
  size_t guardedUntil = 0;
  for (size_t at = 0; at < path.size(); at++) {
    if (path[at] != '%' && (kMarks[static_cast<uint8_t>(path[at])] & kRespell)) {
      appendEscape(out, path[at]);
      continue;
    }
    const int high = path[at] == '%' && at + 2 < path.size() ? hexValue(path[at + 1]) : -1;
    const int low = high < 0 ? high : hexValue(path[at + 2]);
    if (low < 0) {
      out += path[at];
      if (path[at] == '%') guardedUntil = out.size() + 2;
      continue;
    }
    at += 2;
    const char decoded = static_cast<char>(high * 16 + low);
    if (isPlain(decoded) && out.size() >= guardedUntil) {
      out += decoded;
    } else {
      appendEscape(out, decoded);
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
  const Bytes text = seen & kRespell ? respell(target.substr(0, size), scratch) : target.substr(0, size);
  return {text, (seen & kStrange) != 0 || ((seen & kDot) != 0 && hasDotSegment(text))};
}

}  // namespace pentaloop::http
