#pragma once

#include "http/cache/cache.h"

namespace pentaloop {

// Watches a request that may change its resource, and empties the cache of that unless it fails (RFC 9111, 4.4).
class Invalidation final : public ReplyWatcher {
 public:
  Invalidation(Cache& cache, std::string key) : cache_(cache), key_(std::move(key)) {}
  // Without a reply, the change may have been made all the same.
  ~Invalidation() override {
    if (!replied_) cache_.invalidate(key_);
  }

  bool onRecord(Job&, const Record& record, std::string& lines) override {
    if (record.kind() != Kind::kReply) return true;
    replied_ = true;
    lines.append(kCacheStatus).append("fwd=method\r\n");
    const auto reply = record.as<fields::Reply>();
    if (reply.status >= 400) return true;
    cache_.invalidate(key_);
    const size_t hostAt = key_.find(' ') + 1;
    const size_t hostEnd = key_.find(' ', hostAt);
    http::forEachField(record.payload().substr(0, reply.headerBytes), [&](const http::Field& field) {
      if (!field.is("location") && !field.is("content-location")) return;
      const auto target = http::targetOnHost(field.value, Bytes(key_).substr(hostAt, hostEnd - hostAt));
      if (target) cache_.invalidate(key_.substr(0, hostEnd + 1).append(*target));
    });
    return true;
  }

  bool standIn(Answer&) override { return false; }

 private:
  Cache& cache_;
  const std::string key_;  // the scheme, the host and the target, with spaces between
  bool replied_ = false;
};

}  // namespace pentaloop
