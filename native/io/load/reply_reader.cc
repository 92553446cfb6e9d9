#include "io/load/reply_reader.h"

#include <algorithm>
#include <charconv>

#include "codec/http_syntax.h"

namespace pentaloop::load {
namespace {

using Kind = ReplyFormat::Kind;
constexpr size_t kNowhere = std::string_view::npos;

bool mentions(Bytes list, Bytes lowerWord) {
  while (!list.empty()) {
    if (http::equalsLower(http::takeElement(list), lowerWord)) return true;
  }
  return false;
}

template <typename Number>
bool parseNumber(std::string_view text, Number& number) {
  return std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc();
}

}  // namespace

int ReplyReader::read(std::string_view& input) {
  int status = kIncomplete;
  if (format_->isHttp()) {
    status = readHttp(input);
  } else {
    const std::string_view before = input;
    const bool complete = readMessage(input);
    opening_ += before.substr(0, std::min(before.size() - input.size(), format_->refusal.size() + 1 - opening_.size()));
    if (complete) {
      status = opening_ == format_->refusal ? 503 : 200;
      opening_.clear();
    }
  }
  midReply_ = status == kIncomplete;
  if (!midReply_) state_ = State::kStart;
  return status;
}

bool ReplyReader::skip(std::string_view& input) {
  const size_t size = std::min<uint64_t>(remaining_, input.size());
  input.remove_prefix(size);
  remaining_ -= size;
  return remaining_ == 0;
}

int ReplyReader::readHttp(std::string_view& input) {
  while (!input.empty()) {
    if (state_ == State::kUntilClose) {
      input = {};
    } else if (state_ == State::kBody) {
      if (skip(input)) return status_;
    } else if (state_ == State::kChunks) {
      chunks_.next(input);
      if (chunks_.failed()) return kMalformed;
      if (chunks_.done()) return status_;
    } else {
      const size_t end = input.find('\n');
      std::string_view line = input.substr(0, end);
      input.remove_prefix(end == kNowhere ? input.size() : end + 1);
      if (end == kNowhere || !carried_.empty()) line = carried_.append(line);
      if (line.size() > kMaxLineBytes) return kMalformed;
      if (end == kNowhere) break;
      if (line.ends_with('\r')) line.remove_suffix(1);
      const int status = state_ == State::kStart ? onStatusLine(line) : line.empty() ? onHeadEnd() : onHeader(line);
      carried_.clear();
      if (status != kIncomplete) return status;
    }
  }
  return kIncomplete;
}

int ReplyReader::onStatusLine(std::string_view line) {
  if (line.size() < 12 || !line.starts_with("HTTP/1.")) return kMalformed;
  if (!parseNumber(line.substr(9, 3), status_) || status_ < 100) return kMalformed;
  closing_ = line[7] == '0';
  hasLength_ = chunked_ = false;
  state_ = State::kHeaders;
  return kIncomplete;
}

int ReplyReader::onHeader(std::string_view line) {
  if (http::takeName(line, "content-length:")) {
    if (!parseNumber(line, remaining_)) return kMalformed;
    hasLength_ = true;
  } else if (http::takeName(line, "transfer-encoding:")) {
    chunked_ = mentions(line, "chunked");
  } else if (http::takeName(line, "connection:")) {
    closing_ = mentions(line, "close") || (closing_ && !mentions(line, "keep-alive"));
  }
  return kIncomplete;
}

// The order of these rules is that of RFC 9112, section 6.3.
int ReplyReader::onHeadEnd() {
  if (status_ == 101) return kMalformed;  // what follows is no longer HTTP
  if (status_ < 200) {
    state_ = State::kStart;
    return kIncomplete;
  }
  if (format_->kind == Kind::kHttpHead || status_ == 204 || status_ == 304) return status_;
  if (!chunked_ && hasLength_ && remaining_ == 0) return status_;
  chunks_ = {};
  state_ = chunked_ ? State::kChunks : hasLength_ ? State::kBody : State::kUntilClose;
  return kIncomplete;
}

bool ReplyReader::readMessage(std::string_view& input) {
  if (format_->kind == Kind::kDelimited) return readDelimited(input);
  if (format_->kind == Kind::kAnyRead) {
    input = {};
    return true;
  }
  if (state_ == State::kStart) {
    remaining_ = format_->sizeBytes;
    if (format_->kind == Kind::kPrefixed) {
      const std::string_view part = input.substr(0, format_->sizeBytes - carried_.size());
      carried_ += part;
      input.remove_prefix(part.size());
      if (carried_.size() < format_->sizeBytes) return false;
      if (format_->littleEndian) std::reverse(carried_.begin(), carried_.end());
      remaining_ = 0;
      for (const char byte : carried_) remaining_ = remaining_ << 8 | static_cast<uint8_t>(byte);
      carried_.clear();
    }
    state_ = State::kBody;
  }
  return skip(input);
}

bool ReplyReader::readDelimited(std::string_view& input) {
  const std::string& delimiter = format_->delimiter;
  const size_t earlier = carried_.size();
  const std::string_view text = earlier == 0 ? input : std::string_view(carried_.append(input));
  const size_t at = text.find(delimiter);
  if (at == kNowhere) {
    carried_ = std::string(text.substr(text.size() - std::min(text.size(), delimiter.size() - 1)));
    input = {};
    return false;
  }
  input.remove_prefix(at + delimiter.size() - earlier);
  carried_.clear();
  return true;
}

}  // namespace pentaloop::load
