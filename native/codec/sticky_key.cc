#include "codec/sticky_key.h"

#include <optional>

#include "codec/http_syntax.h"

namespace pentaloop::http {
namespace {

// Consumes `head` up to the next header called `lowerName`. Only whole lines count, and none past the empty one.
std::optional<Bytes> takeHeader(Bytes& head, Bytes lowerName) {
  for (size_t end = head.find("\r\n"); end != Bytes::npos && end > 0; end = head.find("\r\n")) {
    const Bytes line = takeFront(head, end + 2).substr(0, end);
    const size_t colon = lowerName.size();
    if (line.size() > colon && line[colon] == ':' && equalsLower(line.substr(0, colon), lowerName)) {
      return trimmed(line.substr(colon + 1));
    }
  }
  return std::nullopt;
}

// The value of `name` in a list of name=value.
Bytes valueIn(Bytes list, char separator, Bytes name) {
  while (!list.empty()) {
    const Bytes pair = trimmed(takeFront(list, list.find(separator)));
    takeFront(list, 1);
    if (pair.starts_with(name) && pair.substr(name.size()).starts_with('=')) return pair.substr(name.size() + 1);
  }
  return {};
}

// What stands between `before` and one of `ends`. Empty until its end has come.
Bytes between(Bytes text, const std::string& before, Bytes ends) {
  const size_t at = text.find(before);
  if (at == Bytes::npos) return {};
  const Bytes rest = text.substr(at + before.size());
  const size_t end = rest.find_first_of(ends);
  return end == Bytes::npos ? Bytes() : rest.substr(0, end);
}

Bytes afterInterim(Bytes reply) {
  while (reply.starts_with("HTTP/1.1 1") && !reply.starts_with("HTTP/1.1 101")) {
    takeFront(reply, reply.find("\r\n\r\n"));
    takeFront(reply, 4);
  }
  return reply;
}

}  // namespace

Bytes StickyKey::inRequest(Bytes target, Bytes head, Bytes address) const {
  if (kind == Kind::kIp) return address;
  if (kind == Kind::kHeader) return takeHeader(head, name).value_or("");
  if (kind == Kind::kQuery) {
    const size_t mark = target.find('?');
    return mark == Bytes::npos ? Bytes() : valueIn(target.substr(mark + 1), '&', name);
  }
  while (const auto cookies = kind == Kind::kCookie ? takeHeader(head, "cookie") : std::nullopt) {
    if (const Bytes value = valueIn(*cookies, ';', name); !value.empty()) return value;
  }
  return {};
}

Bytes StickyKey::inReply(Bytes opening) const {
  Bytes reply = afterInterim(opening);
  if (kind == Kind::kHeader) return takeHeader(reply, name).value_or("");
  if (kind == Kind::kQuery) {
    // Socket.IO names its session in JSON. Others give a URL, in an event or a redirect.
    constexpr Bytes kUrlEnds = "&#\"'\\<> \r\n";
    for (const Bytes value : {between(reply, '"' + name + "\":\"", "\""), between(reply, '?' + name + '=', kUrlEnds),
                              between(reply, '&' + name + '=', kUrlEnds)}) {
      if (!value.empty()) return value;
    }
  }
  Bytes last;
  while (const auto cookie = kind == Kind::kCookie ? takeHeader(reply, "set-cookie") : std::nullopt) {
    if (const Bytes value = valueIn(cookie->substr(0, cookie->find(';')), ';', name); !value.empty()) last = value;
  }
  return last;
}

}  // namespace pentaloop::http
