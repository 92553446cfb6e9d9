#pragma once

#include <vector>

#include "codec/http_head.h"
#include "core/context.h"
#include "http/stream.h"
#include "io/access_log.h"

namespace pentaloop {

// Keeps each request's line for the access log until its reply begins. The lines lie here and not in the jobs, so
// that a loop without a log pays nothing for them.
class ReplyLog {
 public:
  ReplyLog(const io::LogOptions& options, Context& context);
  ReplyLog(const ReplyLog&) = delete;
  ~ReplyLog() { context_.counters.droppedLines.add(static_cast<double>(log_.finish())); }

  void onRequest(const http::Head& head, Micros now) {
    latest_.assign(head.method, head.target, head.http2 ? "2.0" : head.legacy ? "1.0" : "1.1", now);
  }

  // Null if the request is dropped for want of one.
  void onJob(const Job* job) {
    if (job && job->id.slot >= byJob_.size()) byJob_.resize(job->id.slot + 1);
    if (job) std::swap(byJob_[job->id.slot], latest_);
    latest_.line.clear();
  }

  void onReply(const Stream& stream, const http::ReplyHead& head, Micros now) {
    io::AccessLog::Reply reply{.status = head.status, .bodyBytes = stream.bodyless ? 0 : head.length, .now = now};
    if (stream.unsized) reply.bodyBytes.reset();
    const bool taken = log_.write(stream.connection->peer, stream.job ? byJob_[stream.job->id.slot] : latest_, reply);
    if (!taken) onDrop();
    dropping_ = !taken;
    latest_.line.clear();
  }

 private:
  void onDrop();

  Context& context_;
  bool dropping_ = false;
  io::AccessLog log_;
  io::AccessLog::Request latest_;
  std::vector<io::AccessLog::Request> byJob_;
};

}  // namespace pentaloop
