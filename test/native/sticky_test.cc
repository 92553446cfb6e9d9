#include "check.h"
#include "codec/sticky_key.h"
#include "memory/sticky_table.h"

using pentaloop::StickyTable;
using pentaloop::http::StickyKey;

TEST(stickyKeysThatCameBackOutlastAFlood) {
  StickyTable table(100, 1000);
  table.issue(1, 7, 0);
  table.issue(2, 7, 0);
  CHECK(table.find(1, 0) == 7U);
  for (uint64_t key = 10; key < 10'000; key++) table.issue(key, 3, 0);
  CHECK(table.size() == 101);
  CHECK(table.find(1, 0) == 7U);
  CHECK(!table.find(2, 0));
  for (uint64_t key = 20'000; key < 30'000; key++) {
    table.issue(key, 3, 0);
    CHECK(table.find(key, 0) == 3U);
  }
  CHECK(table.size() <= 201);
}

TEST(stickyKeysExpireUnlessUsed) {
  StickyTable table(100, 1000);
  table.issue(1, 7, 0);
  table.issue(2, 7, 0);
  CHECK(table.find(1, 900) == 7U);
  CHECK(!table.find(2, 1500));
  CHECK(table.find(1, 1500) == 7U);
  CHECK(!table.find(1, 2501));
  CHECK(table.size() == 0);
}

TEST(stickyKeyOfAReplyIsWholeOrAbsent) {
  using Kind = StickyKey::Kind;
  const std::pair<Kind, std::string_view> replies[] = {
      {Kind::kHeader, "HTTP/1.1 103 Early Hints\r\nsid: no\r\n\r\nHTTP/1.1 200 OK\r\nX-Sid: no\r\nSID:  abc \r\n\r\n"},
      {Kind::kCookie,
       "HTTP/1.1 200 OK\r\nSet-Cookie: a=1; sid=no\r\nset-cookie: sid=abc; Path=/\r\n\r\nSet-Cookie: sid=no\r\n"},
      {Kind::kQuery, "HTTP/1.1 200 OK\r\n\r\n0{\"xsid\":\"no\",\"sid\":\"abc\"}"},
      {Kind::kQuery, "HTTP/1.1 200 OK\r\n\r\nevent: endpoint\ndata: /messages?a=1&sid=abc\n\n"},
  };
  for (const auto& [kind, reply] : replies) {
    const StickyKey key{kind, "sid"};
    CHECK(key.inReply(reply) == "abc");
    for (size_t size = 0; size < reply.size(); size++) {
      const std::string_view found = key.inReply(reply.substr(0, size));
      CHECK(found.empty() || found == "abc");
    }
  }
}
