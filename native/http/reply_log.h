#pragma once

#include <vector>

#include "codec/http_head.h"
#include "codec/http_reply.h"
#include "io/access_log.h"
#include "net/connection.h"

namespace pentaloop {

// Keeps each request's line for the access log until its reply begins. The lines lie here and not in the jobs, so
// that a loop without a log pays nothing for them.
class ReplyLog {
 public:
  explicit ReplyLog(const io::LogOptions& options) : log_(options) {}

  // This request is about to get a job, or a reply without one.
  void onRequest(const http::Head& head, Micros now) { latest_.assign(head.method, head.target, head.legacy, now); }

  // Null if the request is dropped for want of one.
  void onJob(const Job* job) {
    if (job && job->id.slot >= byJob_.size()) byJob_.resize(job->id.slot + 1);
    if (job) std::swap(byJob_[job->id.slot], latest_);
    latest_.line.clear();
  }

  void onReply(const Connection& connection, const Job* job, const Exchange& exchange, const http::ReplyHead& head,
               Micros now) {
    io::AccessLog::Reply reply{.status = head.status, .bodyBytes = exchange.bodyless ? 0 : head.length, .now = now};
    if (exchange.unsized) reply.bodyBytes.reset();
    log_.write(connection.peer, job ? byJob_[job->id.slot] : latest_, reply);
    latest_.line.clear();
  }

 private:
  io::AccessLog log_;
  io::AccessLog::Request latest_;
  std::vector<io::AccessLog::Request> byJob_;
};

}  // namespace pentaloop
