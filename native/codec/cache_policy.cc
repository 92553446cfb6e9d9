#include "codec/cache_policy.h"

#include "codec/http_date.h"
#include "codec/http_reply.h"

namespace pentaloop::http {
namespace {

// RFC 9111, 1.2.2.
constexpr int64_t kMostSeconds = int64_t{1} << 31;

bool isTokenOrQuoted(Bytes text) {
  if (!text.starts_with('"')) return std::ranges::all_of(text, isToken);
  size_t end = 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  return end == text.size() - 1;
}

void readSeconds(std::optional<int64_t>& into, Bytes argument) {
  if (argument.size() > 2 && argument.starts_with('"') && argument.ends_with('"')) {
    argument = argument.substr(1, argument.size() - 2);
  }
  into = std::clamp<int64_t>(parseDigits(argument, kMostSeconds), 0, into.value_or(kMostSeconds));
}

std::vector<std::string> namesIn(Bytes list) {
  std::vector<std::string> names;
  while (!list.empty()) {
    if (const Bytes name = takeElement(list); !name.empty()) appendLower(names.emplace_back(), name);
  }
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

bool isAmong(const Field& field, std::initializer_list<Bytes> names) {
  return std::ranges::any_of(names, [&](Bytes name) { return field.is(name); });
}

// These answer something in the request that is no part of the key.
bool isAboutRequest(int status) { return status == 206 || status == 304 || status == 412 || status == 416; }

}  // namespace

CacheControl::CacheControl(Bytes lines, Bytes lowerName) {
  forEachField(lines, [&](const Field& field) {
    if (field.is(lowerName)) read(field.value);
  });
}

void CacheControl::read(Bytes list) {
  while (!list.empty()) {
    Bytes argument = takeQuotedElement(list);
    const Bytes name = takeFront(argument, std::ranges::find_if_not(argument, isToken) - argument.begin());
    // A semicolon in place of a comma, or a quote that is never closed, may hide a `private`.
    if (!argument.empty() && (takeFront(argument, 1) != "=" || !isTokenOrQuoted(argument))) noStore = true;
    const auto is = [&](Bytes lower) { return equalsLower(name, lower); };
    if (is("max-age")) readSeconds(maxAge, argument);
    if (is("s-maxage")) readSeconds(sharedMaxAge, argument);
    if (is("stale-while-revalidate")) readSeconds(staleWhileRevalidate, argument);
    if (is("stale-if-error")) readSeconds(staleIfError, argument);
    isPublic |= is("public");
    // With a list of fields, these two count for the whole reply.
    isPrivate |= is("private");
    noCache |= is("no-cache");
    noStore |= is("no-store");
    mustRevalidate |= is("must-revalidate") || is("proxy-revalidate");
    mustUnderstand |= is("must-understand");
  }
}

std::optional<CachePolicy> cachePolicyOf(int status, Bytes lines, int64_t now) {
  const CacheControl control(lines);
  std::string expires;
  const bool hasExpires = joinField(lines, "expires", expires);
  if (!control.sharedMaxAge && !control.maxAge && !hasExpires) return {};
  if (control.noStore || control.isPrivate || status < 200 || isAboutRequest(status)) return {};
  // RFC 9213. What a CDN may keep, the app can purge there and not here. So only its refusals count.
  const CacheControl ofCdn(lines, "cdn-cache-control");
  if (ofCdn.noStore || ofCdn.isPrivate || ofCdn.noCache) return {};
  if (control.mustUnderstand && reasonOf(status).empty()) return {};
  if (std::string cookie; joinField(lines, "set-cookie", cookie)) return {};
  // It does not end, and its client wants only what is new.
  if (fieldOf(lines, "content-type").starts_with("text/event-stream")) return {};

  CachePolicy policy;
  policy.vary = namesIn(fieldOf(lines, "vary"));
  const auto isName = [](const std::string& name) { return name != "*" && std::ranges::all_of(name, isToken); };
  if (!std::ranges::all_of(policy.vary, isName)) return {};
  const int64_t date = parseDate(fieldOf(lines, "date"), true).value_or(now);
  const int64_t untilExpiry = std::clamp<int64_t>(parseDate(expires, true).value_or(date) - date, 0, kMostSeconds);
  policy.lifetime = control.noCache ? 0 : control.sharedMaxAge.value_or(control.maxAge.value_or(untilExpiry));
  const std::string ages = fieldOf(lines, "age");
  Bytes firstAge = ages;
  // A date has no fraction, so one second may be none.
  policy.age = std::clamp<int64_t>(now - date - 1, 0, kMostSeconds);
  policy.age = std::max(policy.age, parseDigits(takeElement(firstAge), kMostSeconds));
  policy.forEveryone = control.isPublic || control.sharedMaxAge;
  if (control.noCache || control.mustRevalidate) return policy;
  policy.staleWhileRevalidate = control.staleWhileRevalidate.value_or(0);
  policy.staleIfError = control.staleIfError.value_or(0);
  return policy;
}

std::string storedFields(Bytes lines) {
  return fieldsWhere(lines, [](const Field& field) {
    return !isAmong(field, {"age", "keep-alive", "proxy-authenticate", "proxy-authentication-info",
                            "proxy-authorization", "proxy-connection", "te", "upgrade"});
  });
}

std::string updatedFields(Bytes stored, Bytes lines) {
  const std::vector<std::string> varied = namesIn(fieldOf(stored, "vary"));
  const bool variesByMore = !std::ranges::includes(varied, namesIn(fieldOf(lines, "vary")));
  // The body stays, and so does what describes its bytes. A 304 can only add to what the body depends on.
  const std::string news = fieldsWhere(lines, [&](const Field& field) {
    return field.is("vary") ? variesByMore : !isAmong(field, {"content-encoding", "content-range", "etag"});
  });
  std::vector<std::string> replaced;
  forEachField(news, [&](const Field& field) { appendLower(replaced.emplace_back(), field.name); });
  const auto stays = [&](const Field& field) {
    const auto isIt = [&](const std::string& name) { return field.is(name); };
    return field.is("vary") || (!field.is("date") && std::ranges::none_of(replaced, isIt));
  };
  return fieldsWhere(stored, stays) + news;
}

void appendVariant(std::string& key, Bytes requestLines, Bytes lowerName) {
  const bool isPreference = lowerName == "accept-language" || lowerName == "accept-encoding";
  forEachField(requestLines, [&](const Field& field) {
    if (!field.is(lowerName)) return;
    // Only where the syntax is known can two spellings be taken to mean the same.
    key += '\r';
    if (!isPreference) key += field.value;
    for (Bytes list = field.value; isPreference && !list.empty(); key += ',') appendLower(key, takeElement(list));
  });
  key += '\n';
}

std::optional<Bytes> targetOnHost(Bytes location, Bytes lowerHost) {
  location = location.substr(0, location.find('#'));
  if (location.starts_with('/') && !location.starts_with("//")) return location;
  const size_t slashes = location.find("//");
  if (slashes == Bytes::npos) return {};
  location.remove_prefix(slashes + 2);
  if (!equalsLower(takeFront(location, location.find('/')), lowerHost)) return {};
  return location.empty() ? "/" : location;
}

}  // namespace pentaloop::http
