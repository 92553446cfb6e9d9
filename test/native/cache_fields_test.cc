#include "check.h"
#include "codec/cache_policy.h"
#include "codec/conditions.h"
#include "codec/encodings.h"
#include "codec/http_date.h"

using namespace pentaloop;

namespace {

// Sun, 06 Nov 1994 08:49:37 GMT
constexpr int64_t kThen = 784'111'777;

std::optional<http::CachePolicy> policyFor(const std::string& control, const std::string& more = "", int status = 200) {
  return http::cachePolicyOf(status, "Cache-Control: " + control + "\r\n" + more, kThen);
}

int64_t lifetimeFor(const std::string& control, const std::string& more = "") {
  const auto policy = policyFor(control, more);
  return policy ? policy->lifetime : -1;
}

std::string variantFor(Bytes lines) {
  std::string key;
  for (const Bytes name : {"a", "accept-language", "b"}) http::appendVariant(key, lines, name);
  return key;
}

}  // namespace

TEST(datesHaveThreeForms) {
  for (const Bytes date :
       {"Sun, 06 Nov 1994 08:49:37 GMT", "Sunday, 06-Nov-94 08:49:37 GMT", "Sun Nov  6 08:49:37 1994"}) {
    CHECK(http::parseDate(date) == kThen);
  }
  CHECK(http::formatDate(kThen) == "Sun, 06 Nov 1994 08:49:37 GMT");
  CHECK(http::parseDate("SUN, 06 nov 1994 08:49:37 gmt", true) == kThen);
  for (const Bytes date : {"", "0", "Sun, 06 nov 1994 08:49:37 GMT", "Sun, 31 Nov 1994 08:49:37 GMT",
                           "Sun, 06 Nov 1994 24:49:37 GMT", "Sun, 06 Nov 1994 08:49:37 GMT, x"}) {
    CHECK(!http::parseDate(date));
  }
}

TEST(aLifetimeIsOnlyWhatIsStated) {
  CHECK(lifetimeFor("public") == -1);
  CHECK(lifetimeFor("MAX-age=060") == 60);
  CHECK(lifetimeFor("max-age=60, s-maxage=5") == 5);
  CHECK(lifetimeFor("max-age=60", "Cache-Control: max-age=7\r\n") == 7);
  CHECK(lifetimeFor("a=\"max-age=9, private\", max-age=\"3\"") == 3);
  CHECK(lifetimeFor("max-age=99999999999999999999999") == int64_t{1} << 31);
  for (const char* control : {"max-age=-1", "max-age='5'", "max-age", "max-age=5, no-cache"})
    CHECK(lifetimeFor(control) == 0);
  CHECK(lifetimeFor("public", "Expires: Sun, 06 Nov 1994 08:50:37 GMT\r\n") == 60);
  CHECK(lifetimeFor("public", "Expires: 0\r\n") == 0);
}

TEST(whatIsPersonalIsNotStored) {
  for (const char* control :
       {"max-age=5, PRIVATE", "s-maxage=5, private=\"a\"", "no-store, max-age=5", "max-age=5, public; private",
        "max-age=5, a=\"b, private", "max-age=5, a=\"b\\\", private", "max-age=5, a=\"b\" private"}) {
    CHECK(!policyFor(control));
  }
  for (const char* more :
       {"set-cookie: \r\n", "Vary: a, *\r\n", "Vary: a b\r\n", "Content-Type: text/event-stream\r\n"}) {
    CHECK(!policyFor("public, max-age=5", more));
  }
  for (const int status : {101, 206, 304, 412, 416}) CHECK(!policyFor("max-age=5", "", status));
  CHECK(!policyFor("max-age=5, must-revalidate").value().forEveryone);
  CHECK(policyFor("s-maxage=5").value().forEveryone);
}

TEST(a304KeepsWhatDescribesTheBody) {
  const std::string stored = "Date: then\r\nA: 1\r\nB: 1\r\nVary: User\r\nETag: \"1\"\r\n";
  CHECK(http::updatedFields(stored, "b: 2\r\nVary: Other\r\nContent-Encoding: br\r\n") ==
        "A: 1\r\nVary: User\r\nETag: \"1\"\r\nb: 2\r\nVary: Other\r\n");
  CHECK(http::updatedFields(stored, "Vary: user\r\n") == "A: 1\r\nB: 1\r\nVary: User\r\nETag: \"1\"\r\n");
}

TEST(variantsDifferWhereRequestsDo) {
  CHECK(variantFor("A: 1\r\nC: 1\r\nAccept-Language: en,  DE\r\n") == variantFor("accept-language: en,de\r\na:1\r\n"));
  CHECK(variantFor("A: 1\r\n") != variantFor("B: 1\r\n"));
  CHECK(variantFor("A: \r\n") != variantFor(""));
  CHECK(variantFor("A: x\r\n") != variantFor("A: X\r\n"));
}

TEST(rangesAreClampedAndJoined) {
  const auto partFor = [](const std::string& range) {
    const http::Selection part = http::select("Range: bytes=" + range + "\r\n", {}, 100, true);
    return std::to_string(part.status) + " " + http::contentRangeOf(part, 100);
  };
  CHECK(partFor("99-") == "206 Content-Range: bytes 99-99/100\r\n");
  CHECK(partFor("-999") == "206 Content-Range: bytes 0-99/100\r\n");
  CHECK(partFor("5-9, 0-4, 200-") == "206 Content-Range: bytes 0-9/100\r\n");
  for (const char* range : {"100-", "-0", "9-5"}) CHECK(partFor(range) == "416 Content-Range: bytes */100\r\n");
  for (const char* range : {"0-1,5-6", "x", "-", ""}) CHECK(partFor(range) == "200 ");
}

TEST(encodingsAreRankedByWeightThenByOffer) {
  using enum http::Encoding;
  const auto ranks = [](Bytes accepted, const std::vector<http::Encoding>& wanted) {
    std::vector<http::Encoding> ranked;
    http::rankEncodings(accepted, {kBrotli, kGzip}, ranked);
    return ranked == wanted;
  };
  CHECK(ranks("gzip, br", {kBrotli, kGzip}));
  CHECK(ranks("X-GZIP, br;q=0.9", {kGzip, kBrotli}));
  CHECK(ranks("*, br;q=0", {kGzip}));
  CHECK(ranks("gzip;q=0.5, identity", {}));
  CHECK(ranks("", {}));
}
