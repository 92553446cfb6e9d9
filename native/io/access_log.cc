#include "io/access_log.h"

#include <arpa/inet.h>

#include <charconv>

#include "sys/calendar.h"

namespace pentaloop::io {
namespace {

// Keeps a line within one datagram, and within what a pipe writes in one piece.
constexpr size_t kMaxMethodBytes = 32;
constexpr size_t kMaxRequestBytes = 1024;

// A client's bytes must not end the quoted field or the line, nor steer a terminal.
void appendEscaped(std::string& line, std::string_view text, size_t maxBytes) {
  for (const unsigned char byte : text) {
    if (line.size() >= maxBytes) {
      line += "...";
      return;
    }
    if (byte > ' ' && byte < 0x7f && byte != '"' && byte != '\\') {
      line += static_cast<char>(byte);
    } else {
      line += {'\\', 'x', "0123456789ABCDEF"[byte >> 4], "0123456789ABCDEF"[byte & 15]};
    }
  }
}

void appendNumber(std::string& line, uint64_t number) {
  char digits[20];
  line.append(digits, std::to_chars(digits, std::end(digits), number).ptr);
}

void appendAddress(std::string& line, const sys::Peer& peer) {
  char text[INET6_ADDRSTRLEN] = "-";
  if (peer.version != 0) inet_ntop(peer.version == 4 ? AF_INET : AF_INET6, peer.address, text, sizeof text);
  line += text;
}

}  // namespace

void AccessLog::Request::assign(std::string_view method, std::string_view target, std::string_view version,
                                Micros now) {
  startedAt = now;
  line.clear();
  appendEscaped(line, method, kMaxMethodBytes);
  line += ' ';
  appendEscaped(line, target, kMaxRequestBytes);
  line.append(" HTTP/").append(version);
}

AccessLog::AccessLog(const LogOptions& options, std::function<void(int)> onFailure)
    : writer_(std::make_shared<LogWriter>(options, std::move(onFailure))) {
  writer_->start("pentaloop-log");
}

uint64_t AccessLog::finish() {
  if (!std::exchange(finished_, true)) writer_->finish();
  const LogWriter::Progress progress = writer_->progress();
  return progress.dropped - refused_ + progress.accepted - progress.settled;
}

void AccessLog::setDate(std::time_t date) {
  date_ = date;
  const sys::CalendarTime utc(date);
  std::snprintf(dateText_, sizeof dateText_, " - - [%02u/%s/%d:%02u:%02u:%02u +0000] \"", utc.day, utc.month, utc.year,
                utc.hour, utc.minute, utc.second);
}

bool AccessLog::write(const sys::Peer& peer, const Request& request, const Reply& reply) {
  if (reply.date != date_) setDate(reply.date);
  const bool known = !request.line.empty();
  line_.clear();
  appendAddress(line_, peer);
  line_.append(dateText_).append(known ? std::string_view(request.line) : "-").append("\" ");
  appendNumber(line_, reply.status);
  line_ += ' ';
  reply.bodyBytes ? appendNumber(line_, *reply.bodyBytes) : line_.push_back('-');
  line_ += ' ';
  const Micros took = known ? reply.now - request.startedAt : 0;
  appendNumber(line_, took / kMillisecond);
  // The leading 1 holds the zeros after the point, and then becomes it.
  appendNumber(line_, kMillisecond + took % kMillisecond);
  line_[line_.size() - 4] = '.';
  line_ += '\n';
  const bool taken = writer_->write(line_);
  refused_ += !taken;
  return taken;
}

}  // namespace pentaloop::io
