#include "run/exchanges.h"

#include <charconv>
#include <utility>

#include "codec/http_syntax.h"

namespace pentaloop::run {
namespace {

// No line that matters here needs more.
constexpr size_t kLineStartBytes = 128;
constexpr uint32_t kMostUnanswered = 64;

}  // namespace

bool Exchanges::Message::advance(Bytes& bytes) {
  if (part == Part::kRest) {
    bytes = {};
  } else if (part == Part::kSized) {
    leftBytes -= takeFront(bytes, leftBytes).size();
    if (leftBytes == 0) part = Part::kNone;
  } else if (part == Part::kChunked) {
    decoder.next(bytes);
    if (decoder.done() || decoder.failed()) part = decoder.done() ? Part::kNone : Part::kRest;
  } else {
    const Bytes line = takeFront(bytes, bytes.find('\n'));
    const bool ends = !takeFront(bytes, 1).empty();
    if (ends && partial.empty()) return takeLine(line);
    partial += line.substr(0, kLineStartBytes - partial.size());
    return ends && takeLine(std::exchange(partial, {}));
  }
  return false;
}

bool Exchanges::Message::takeLine(Bytes line) {
  if (line.empty() || line == "\r") return part == Part::kFields;
  if (part == Part::kNone) {
    part = Part::kFields;
    isHead = line.starts_with("HEAD ");
    chunked = sized = false;
    leftBytes = status = 0;
    if (http::takeName(line, "http/1.1")) std::from_chars(line.data(), line.data() + line.size(), status);
  } else if (http::takeName(line, "content-length:")) {
    sized = true;
    std::from_chars(line.data(), line.data() + line.size(), leftBytes);
  } else if (http::takeName(line, "transfer-encoding:")) {
    chunked = true;
    decoder = {};
  }
  return false;
}

void Exchanges::Message::beginBody(Part otherwise) {
  part = chunked ? Part::kChunked : !sized ? otherwise : leftBytes > 0 ? Part::kSized : Part::kNone;
}

void Exchanges::onRead(Bytes bytes) {
  while (!bytes.empty()) {
    if (!request_.advance(bytes)) continue;
    request_.beginBody(Part::kNone);
    if (request_.isHead && unanswered_ >= kMostUnanswered)
      request_.part = reply_.part = Part::kRest;
    else if (request_.isHead)
      heads_ |= uint64_t{1} << unanswered_;
    unanswered_++;
  }
}

void Exchanges::onWritten(Bytes bytes) {
  while (!bytes.empty()) {
    if (!reply_.advance(bytes)) continue;
    const int status = reply_.status;
    // Another protocol follows, or the program writes to the socket itself.
    if (status < 100 || status == 101 || unanswered_ == 0) {
      request_.part = reply_.part = Part::kRest;
      return;
    }
    const bool hasNoBody = status < 200 || status == 204 || status == 304 || (heads_ & 1) != 0;
    hasNoBody ? void(reply_.part = Part::kNone) : reply_.beginBody(Part::kRest);
    if (status < 200) continue;
    unanswered_--;
    heads_ >>= 1;
  }
}

Standing Exchanges::standing(bool unsent) const {
  if (reply_.part == Part::kRest) return request_.part == Part::kRest ? Standing::kOver : Standing::kUnframed;
  if (unsent || reply_.part != Part::kNone || !reply_.partial.empty()) return Standing::kOver;
  if (unanswered_ > 0 || request_.part == Part::kFields || !request_.partial.empty()) return Standing::kStarted;
  return request_.part == Part::kNone ? Standing::kIdle : Standing::kOver;
}

}  // namespace pentaloop::run
