// Finds where replies end in a stream of bytes. It keeps no body, so a reply may be of any size.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "codec/chunked.h"

namespace pentaloop::load {

struct ReplyFormat {
  enum class Kind : uint8_t {
    kHttp,
    kHttpHead,   // replies to HEAD, which have a length and no body
    kDelimited,  // ends with `delimiter`
    kPrefixed,   // `sizeBytes` of length, then that many bytes
    kFixed,      // `sizeBytes` in all
    kAnyRead,    // whatever one read brings
  };
  Kind kind = Kind::kHttp;
  std::string delimiter;
  uint32_t sizeBytes = 0;
  bool littleEndian = false;
  // A TCP reply, with its framing, that says "busy". It gets the status 503, and every other one 200.
  std::string refusal;

  bool isHttp() const { return kind == Kind::kHttp || kind == Kind::kHttpHead; }
};

class ReplyReader {
 public:
  static constexpr int kIncomplete = 0;
  static constexpr int kMalformed = -1;
  static constexpr size_t kMaxLineBytes = size_t{128} * 1024;

  ReplyReader() = default;
  explicit ReplyReader(const ReplyFormat& format) : format_(&format) {}

  // Consumes `input`, which is not empty, up to the end of one reply. Returns its status or one of the above.
  int read(std::string_view& input);
  // The stream has ended. Returns the status of a reply that this completes, or kIncomplete.
  int finish() const { return state_ == State::kUntilClose ? status_ : kIncomplete; }

  // Whether part of a reply has come.
  bool midReply() const { return midReply_; }
  // Whether the server closes the connection after the reply just read.
  bool closing() const { return closing_; }

 private:
  enum class State : uint8_t { kStart, kHeaders, kBody, kUntilClose, kChunks };

  int readHttp(std::string_view& input);
  int onStatusLine(std::string_view line);
  int onHeader(std::string_view line);
  int onHeadEnd();
  bool readMessage(std::string_view& input);
  bool readDelimited(std::string_view& input);
  bool skip(std::string_view& input);

  const ReplyFormat* format_ = nullptr;
  std::string carried_;  // the start of a line or of a length, or what may be the start of a delimiter
  std::string opening_;  // enough of a TCP reply to tell a refusal
  http::ChunkedDecoder chunks_;
  uint64_t remaining_ = 0;
  int status_ = 0;
  State state_ = State::kStart;
  bool hasLength_ = false;
  bool chunked_ = false;
  bool closing_ = false;
  bool midReply_ = false;
};

}  // namespace pentaloop::load
