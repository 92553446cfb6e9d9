#include "codec/http_reply.h"

#include <charconv>
#include <cstdio>
#include <cstring>

#include "sys/calendar.h"

namespace pentaloop::http {
namespace {

constexpr size_t kMaxDigits = 20;

inline char* put(char* at, Bytes text) {
  std::memcpy(at, text.data(), text.size());
  return at + text.size();
}

}  // namespace

Bytes reasonOf(int status) {
  // clang-format off
  switch (status) {
    case 101: return "Switching Protocols";
    case 200: return "OK";
    case 201: return "Created";
    case 202: return "Accepted";
    case 203: return "Non-Authoritative Information";
    case 204: return "No Content";
    case 205: return "Reset Content";
    case 206: return "Partial Content";
    case 207: return "Multi-Status";
    case 300: return "Multiple Choices";
    case 301: return "Moved Permanently";
    case 302: return "Found";
    case 303: return "See Other";
    case 304: return "Not Modified";
    case 307: return "Temporary Redirect";
    case 308: return "Permanent Redirect";
    case 400: return "Bad Request";
    case 401: return "Unauthorized";
    case 402: return "Payment Required";
    case 403: return "Forbidden";
    case 404: return "Not Found";
    case 405: return "Method Not Allowed";
    case 406: return "Not Acceptable";
    case 407: return "Proxy Authentication Required";
    case 408: return "Request Timeout";
    case 409: return "Conflict";
    case 410: return "Gone";
    case 411: return "Length Required";
    case 412: return "Precondition Failed";
    case 413: return "Content Too Large";
    case 414: return "URI Too Long";
    case 415: return "Unsupported Media Type";
    case 416: return "Range Not Satisfiable";
    case 417: return "Expectation Failed";
    case 418: return "I'm a Teapot";
    case 421: return "Misdirected Request";
    case 422: return "Unprocessable Content";
    case 423: return "Locked";
    case 424: return "Failed Dependency";
    case 425: return "Too Early";
    case 426: return "Upgrade Required";
    case 428: return "Precondition Required";
    case 429: return "Too Many Requests";
    case 431: return "Request Header Fields Too Large";
    case 451: return "Unavailable For Legal Reasons";
    case 500: return "Internal Server Error";
    case 501: return "Not Implemented";
    case 502: return "Bad Gateway";
    case 503: return "Service Unavailable";
    case 504: return "Gateway Timeout";
    case 505: return "HTTP Version Not Supported";
    case 507: return "Insufficient Storage";
    default: return "";
  }
  // clang-format on
}

void HeadWriter::setTime(std::time_t now) {
  if (now == time_) return;
  time_ = now;
  const sys::CalendarTime utc(now);
  std::snprintf(buffer_.data(), buffer_.size(), "Date: %s, %02u %s %04d %02u:%02u:%02u GMT\r\n", utc.weekday, utc.day,
                utc.month, utc.year, utc.hour, utc.minute, utc.second);
  std::memcpy(date_.data(), buffer_.data(), date_.size());
}

Bytes HeadWriter::lines(const ReplyHead& head, bool last) {
  char* at = buffer_.data();
  if (head.status == 200) {
    at = put(at, "HTTP/1.1 200 OK\r\n");
  } else {
    at = put(at, "HTTP/1.1 ");
    at = std::to_chars(at, at + kMaxDigits, head.status).ptr;
    at = put(put(put(at, " "), reasonOf(head.status)), "\r\n");
  }
  if (!head.dated) at = put(at, {date_.data(), date_.size()});
  // One call for each type, so that each copy has a constant size.
  const auto putType = [&](BodyType type) { at = put(put(put(at, "Content-Type: "), contentTypeOf(type)), "\r\n"); };
  if (head.type == BodyType::kText) putType(BodyType::kText);
  if (head.type == BodyType::kBinary) putType(BodyType::kBinary);
  if (head.type == BodyType::kJson) putType(BodyType::kJson);
  if (head.delimiting == Delimiting::kLength) {
    at = put(at, "Content-Length: ");
    at = put(std::to_chars(at, at + kMaxDigits, head.length).ptr, "\r\n");
  }
  if (head.delimiting == Delimiting::kChunked) at = put(at, "Transfer-Encoding: chunked\r\n");
  // RFC 9110, 7.8: a 426 has an Upgrade header, which is meant for this hop alone.
  if (head.status == 426) at = put(at, "Connection: Upgrade\r\n");
  if (head.persistence == Persistence::kKeepAlive) at = put(at, "Connection: keep-alive\r\n");
  if (head.persistence == Persistence::kClose) at = put(at, "Connection: close\r\n");
  if (last) at = put(at, "\r\n");
  return {buffer_.data(), static_cast<size_t>(at - buffer_.data())};
}

Bytes HeadWriter::chunkSize(size_t size) {
  char* at = buffer_.data();
  at = put(std::to_chars(at, at + kMaxDigits, size, 16).ptr, "\r\n");
  return {buffer_.data(), static_cast<size_t>(at - buffer_.data())};
}

}  // namespace pentaloop::http
