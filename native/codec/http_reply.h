// Writes the part of a reply's head that is the server's: the status line, the date and the framing.
#pragma once

#include <array>
#include <cstdint>
#include <ctime>

#include "memory/bytes.h"

namespace pentaloop::http {

// The Content-Type that a reply gets when its app names none.
#define PENTALOOP_BODY_TYPES(X) X(None) X(Text) X(Binary) X(Json)
#define PENTALOOP_BODY_TYPE(name) k##name,
enum class BodyType : uint8_t { PENTALOOP_BODY_TYPES(PENTALOOP_BODY_TYPE) };

enum class Delimiting : uint8_t { kUnstated, kLength, kChunked };
enum class Persistence : uint8_t { kUnstated, kKeepAlive, kClose };

struct ReplyHead {
  int status = 200;
  BodyType type = BodyType::kNone;
  bool dated = false;  // the app's own headers have the date
  Delimiting delimiting = Delimiting::kLength;
  Persistence persistence = Persistence::kUnstated;
  uint64_t length = 0;
};

// Empty for a status without a registered phrase.
Bytes reasonOf(int status);

// Empty for kNone.
constexpr Bytes contentTypeOf(BodyType type) {
  if (type == BodyType::kText) return "text/plain; charset=utf-8";
  if (type == BodyType::kJson) return "application/json";
  return type == BodyType::kBinary ? "application/octet-stream" : "";
}

class HeadWriter {
 public:
  void setTime(std::time_t now);
  Bytes date() const { return {date_.data() + 6, date_.size() - 8}; }

  // Whole lines. With `last`, the empty one that ends a head is among them. Both results last until the next call.
  Bytes lines(const ReplyHead& head, bool last = false);
  Bytes chunkSize(size_t size);

 private:
  std::time_t time_ = 0;
  std::array<char, 37> date_{};
  std::array<char, 256> buffer_{};
};

}  // namespace pentaloop::http
