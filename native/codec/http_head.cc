#include "codec/http_head.h"

#include <cstring>

#include "codec/http_syntax.h"

namespace pentaloop::http {
namespace {

constexpr size_t kMaxMethodBytes = 32;
// These would change the meaning of a URL that an app builds from the header.
constexpr auto kNotInHost = [] {
  std::array<bool, 256> table{};
  for (const char c : Bytes("/\\?#@ \t")) table[c] = true;
  return table;
}();

// The first byte that is DEL or below `kLowest`, or `end`. It looks at eight at a time.
template <uint8_t kLowest>
const char* skipPrintable(const char* at, const char* end) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  for (; end - at >= 8; at += 8) {
    uint64_t word = 0;
    std::memcpy(&word, at, 8);
    const uint64_t zeroAtDel = word ^ (kOnes * 0x7f);
    const uint64_t found = (((word - kOnes * kLowest) & ~word) | ((zeroAtDel - kOnes) & ~zeroAtDel)) & (kOnes * 0x80);
    // A borrow can mark bytes after a true match, never before one. Every supported CPU is little-endian.
    if (found) return at + __builtin_ctzll(found) / 8;
  }
  while (at < end && static_cast<uint8_t>(*at) >= kLowest && *at != 0x7f) at++;
  return at;
}

const char* skipToken(const char* at, const char* end) {
  while (at < end && isToken(*at)) at++;
  return at;
}

Bytes between(const char* from, const char* to) { return {from, static_cast<size_t>(to - from)}; }

int checkTarget(const Head& head) {
  if (head.method == "CONNECT") return 501;
  if (head.target[0] == '/' || (head.target == "*" && head.method == "OPTIONS")) return kParsed;
  const bool absolute =
      equalsLower(head.target.substr(0, 7), "http://") || equalsLower(head.target.substr(0, 8), "https://");
  return absolute ? kParsed : 400;
}

int parseRequestLine(const char*& at, const char* end, Head& head) {
  const char* stop = skipToken(at, end);
  head.method = between(at, stop);
  if (head.method.size() > kMaxMethodBytes) return 400;
  if (stop == end) return kIncomplete;
  if (*stop != ' ' || head.method.empty()) return 400;

  at = stop + 1;
  stop = skipPrintable<'!'>(at, end);
  head.target = between(at, stop);
  if (stop == end) return kIncomplete;
  if (*stop != ' ' || head.target.empty()) return 400;

  at = stop + 1;
  constexpr Bytes kVersion = "HTTP/1.1\r\n";
  if (!between(at, end).starts_with(kVersion)) {
    for (size_t i = 0; i < kVersion.size(); i++) {
      if (at + i == end) return kIncomplete;
      if (isDigit(kVersion[i]) ? !isDigit(at[i]) : at[i] != kVersion[i]) return 400;
    }
    if (at[5] != '1') return 505;
    head.legacy = at[7] == '0';
  }
  at += kVersion.size();
  return checkTarget(head);
}

// The headers that decide where a request ends, and what becomes of the connection.
class Fields {
 public:
  explicit Fields(Head& head) : head_(head) {}

  int add(Bytes name, Bytes value) {
    if (equalsLower(name, "host")) return addHost(trimmed(value));
    if (equalsLower(name, "content-length")) return addLength(trimmed(value));
    if (equalsLower(name, "transfer-encoding")) return addCodings(value);
    if (equalsLower(name, "connection")) addOptions(value);
    if (equalsLower(name, "upgrade")) addProtocols(value);
    // RFC 9110, 10.1.1: an HTTP/1.0 client's expectation is ignored.
    if (equalsLower(name, "expect") && !head_.legacy) {
      if (!equalsLower(trimmed(value), "100-continue")) return head_.mayExpectAny ? kParsed : 417;
      head_.expectsContinue = true;
    }
    return kParsed;
  }

  int finish() {
    if (!hasHost_ && !head_.legacy) return 400;
    if (codings_ > 0 && (hasLength_ || head_.legacy || !head_.chunked)) return 400;
    if (codings_ > 1) return 501;
    head_.keepAlive = !close_ && (!head_.legacy || keepAlive_);
    head_.asksUpgrade = upgrade_ && anyProtocol_;
    head_.asksWebSocket = upgrade_ && websocket_ && !head_.legacy && head_.method == "GET";
    return kParsed;
  }

 private:
  int addHost(Bytes value) {
    if (hasHost_) return 400;
    hasHost_ = true;
    bool foreign = false;
    for (const char c : value) foreign |= kNotInHost[static_cast<uint8_t>(c)];
    return foreign ? 400 : kParsed;
  }

  int addLength(Bytes value) {
    if (hasLength_ || value.empty()) return 400;
    hasLength_ = true;
    for (const char c : value) {
      if (!isDigit(c) || head_.contentLength > (UINT64_MAX - 9) / 10) return 400;
      head_.contentLength = head_.contentLength * 10 + (c - '0');
    }
    return kParsed;
  }

  int addCodings(Bytes list) {
    if (trimmed(list).ends_with(',')) return 400;
    do {
      if (head_.chunked) return 400;
      head_.chunked = equalsLower(takeElement(list), "chunked");
      codings_++;
    } while (!list.empty());
    return kParsed;
  }

  void addOptions(Bytes list) {
    while (!list.empty()) {
      const Bytes option = takeElement(list);
      close_ |= equalsLower(option, "close");
      keepAlive_ |= equalsLower(option, "keep-alive");
      upgrade_ |= equalsLower(option, "upgrade");
    }
  }

  void addProtocols(Bytes list) {
    anyProtocol_ |= !trimmed(list).empty();
    while (!list.empty()) websocket_ |= equalsLower(takeElement(list), "websocket");
  }

  Head& head_;
  int codings_ = 0;
  bool hasHost_ = false;
  bool hasLength_ = false;
  bool close_ = false;
  bool keepAlive_ = false;
  bool upgrade_ = false;
  bool anyProtocol_ = false;
  bool websocket_ = false;
};

int parseFields(const char*& at, const char* end, Head& head) {
  Fields fields(head);
  for (;;) {
    if (at == end) return kIncomplete;
    if (*at == '\r') break;
    const char* colon = skipToken(at, end);
    if (colon == end) return kIncomplete;
    if (*colon != ':' || colon == at) return 400;
    const char* stop = colon;
    do {
      stop = skipPrintable<' '>(stop + 1, end);
    } while (stop < end && *stop == '\t');
    if (stop < end && *stop != '\r') return 400;
    if (end - stop < 2) return kIncomplete;
    if (stop[1] != '\n') return 400;
    if (const int status = fields.add(between(at, colon), between(colon + 1, stop))) return status;
    if (head.fields)
      head.fields[head.fieldCount++] = {static_cast<uint16_t>(colon - at), static_cast<uint16_t>(stop - at)};
    at = stop + 2;
  }
  if (end - at < 2) return kIncomplete;
  if (at[1] != '\n') return 400;
  at += 2;
  return fields.finish();
}

}  // namespace

int parseHead(Bytes input, size_t limitBytes, Head& head) {
  const bool atLimit = input.size() >= limitBytes;
  const char* at = input.data();
  const char* end = at + (atLimit ? limitBytes : input.size());
  if (const int status = parseRequestLine(at, end, head)) return status == kIncomplete && atLimit ? 414 : status;
  if (const int status = parseFields(at, end, head)) return status == kIncomplete && atLimit ? 431 : status;
  head.size = at - input.data();
  return kParsed;
}

}  // namespace pentaloop::http
