// Whatever else a head has, nothing that forbids sharing is overruled, a 304 takes nothing from Vary, and a range lies
// within its body.
#include "codec/cache_policy.h"
#include "codec/conditions.h"
#include "codec/encodings.h"
#include "codec/http_date.h"
#include "fuzz.h"

using namespace pentaloop;

namespace {

constexpr int64_t kNow = 1'700'000'000;

// As the parser and workers give them: a line ends with CR and LF, and holds neither.
std::string linesOf(Bytes stream) {
  std::string lines;
  for (const char c : stream) lines += c == '\n' ? "\r\n" : c == '\r' ? " " : std::string(1, c);
  return lines + "\r\n";
}

void checkPolicy(const std::string& lines) {
  for (const char* forbids :
       {"Cache-Control: private\r\n", "Cache-Control: no-store\r\n", "Set-Cookie: a\r\n", "Vary: *\r\n"}) {
    REQUIRE(!http::cachePolicyOf(200, forbids + lines, kNow));
    REQUIRE(!http::cachePolicyOf(200, lines + forbids, kNow));
  }
  const auto policy = http::cachePolicyOf(200, lines, kNow);
  REQUIRE(!policy || (policy->lifetime >= 0 && policy->age >= 0 && policy->lifetime <= int64_t{1} << 31));
  const std::string stored = "Cache-Control: max-age=1\r\nVary: user\r\n";
  const auto updated = http::cachePolicyOf(200, http::storedFields(http::updatedFields(stored, lines)), kNow);
  REQUIRE(!updated || std::ranges::count(updated->vary, "user") == 1);
}

}  // namespace

FUZZ(choices) {
  const uint64_t size = choices.ConsumeIntegral<uint16_t>();
  const std::string lines = linesOf(fuzz::streamOf(choices, 2000));
  checkPolicy(lines);
  const auto [status, start, length] = http::select(lines, {"\"x\"", "Sun, 06 Nov 1994 08:49:37 GMT"}, size, true);
  REQUIRE(start + length <= size && (status == 200 ? length == size : (status == 206) == (length > 0)));
  http::forEachField(lines, [](const http::Field& field) {
    const auto date = http::parseDate(field.value, true);
    REQUIRE(!date || *date > 253'402'300'799 || http::parseDate(http::formatDate(*date)) == date);
    REQUIRE(http::weightOf(field.value, "gzip") <= 1000);
    REQUIRE(http::targetOnHost(field.value, "a").value_or("/").starts_with('/'));
  });
}
