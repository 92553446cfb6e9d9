#include "codec/conditions.h"

#include <vector>

#include "codec/http_date.h"

namespace pentaloop::http {
namespace {

Bytes opaqueOf(Bytes tag) { return tag.substr(tag.starts_with("W/") ? 2 : 0); }
bool matchesStrongly(Bytes tag, Bytes etag) { return tag == etag && !etag.empty() && !etag.starts_with("W/"); }
bool matchesWeakly(Bytes tag, Bytes etag) { return !etag.empty() && opaqueOf(tag) == opaqueOf(etag); }

bool listsTag(Bytes tags, Bytes etag, bool (*matches)(Bytes, Bytes)) {
  if (tags == "*") return true;
  while (!tags.empty()) {
    if (matches(takeQuotedElement(tags, false), etag)) return true;
  }
  return false;
}

// Nothing, if either is no date.
std::optional<bool> isModifiedSince(Bytes date, Bytes lastModified) {
  const auto since = parseDate(date);
  const auto modified = since ? parseDate(lastModified) : std::nullopt;
  return modified ? std::optional(*modified > *since) : std::nullopt;
}

Selection selectRanges(Bytes list, int64_t size) {
  const Selection whole{.length = static_cast<uint64_t>(size)};
  std::vector<std::pair<int64_t, int64_t>> ranges;  // from the first byte to past the last
  if (trimmed(list).empty()) return whole;
  while (!list.empty()) {
    Bytes to = takeElement(list);
    if (to.empty()) continue;
    const Bytes from = takeFront(to, to.find('-'));
    if (takeFront(to, 1).empty()) return whole;
    const int64_t last = to.empty() && !from.empty() ? size : parseDigits(to, size);
    const int64_t first = from.empty() ? size - last : parseDigits(from, size);
    if (first < 0 || last < 0) return whole;
    const int64_t end = from.empty() ? size : std::min(size, last + 1);
    if (first < end) ranges.emplace_back(first, end);
  }
  if (ranges.empty()) return {416};
  std::ranges::sort(ranges);
  auto [start, end] = ranges.front();
  for (const auto& range : ranges) {
    if (range.first > end) return whole;
    end = std::max(end, range.second);
  }
  return {206, static_cast<uint64_t>(start), static_cast<uint64_t>(end - start)};
}

}  // namespace

Selection select(Bytes lines, Validators validators, uint64_t sizeBytes, bool takesRanges) {
  const auto [etag, lastModified] = validators;
  if (std::string tags; joinField(lines, "if-match", tags)
                            ? !listsTag(tags, etag, matchesStrongly)
                            : isModifiedSince(fieldOf(lines, "if-unmodified-since"), lastModified) == true) {
    return {412};
  }
  // Not Cache-Control: fetch() adds no-cache to every conditional request.
  if (std::string tags; joinField(lines, "if-none-match", tags)
                            ? listsTag(tags, etag, matchesWeakly)
                            : isModifiedSince(fieldOf(lines, "if-modified-since"), lastModified) == false) {
    return {304};
  }
  const std::string range = takesRanges && sizeBytes > 0 ? fieldOf(lines, "range") : "";
  if (!equalsLower(Bytes(range).substr(0, 6), "bytes=")) return {.length = sizeBytes};
  std::string version;
  const bool isCurrent = !joinField(lines, "if-range", version) || matchesStrongly(version, etag) ||
                         (!version.empty() && version == lastModified);
  return isCurrent ? selectRanges(Bytes(range).substr(6), static_cast<int64_t>(sizeBytes))
                   : Selection{.length = sizeBytes};
}

std::string contentRangeOf(const Selection& selection, uint64_t sizeBytes) {
  const auto [status, start, length] = selection;
  if (status != 206 && status != 416) return {};
  const std::string part = status == 416 ? "*" : std::to_string(start) + "-" + std::to_string(start + length - 1);
  return "Content-Range: bytes " + part + "/" + std::to_string(sizeBytes) + "\r\n";
}

}  // namespace pentaloop::http
