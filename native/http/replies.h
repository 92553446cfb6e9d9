// A reply's way out, whatever its framing: from a worker's records or from the loop itself, past the counters and the
// access log.
#pragma once

#include <functional>

#include "dispatch/worker.h"
#include "http/reply_log.h"
#include "http/route_tally.h"

namespace pentaloop {

// It owns the jobs of requests.
class Replies final : public JobOwner {
 public:
  Replies(Context& context, RouteTally& tally) : context_(context), tally_(tally) {}

  void logTo(const io::LogOptions& options) { log_ = std::make_unique<ReplyLog>(options, context_); }
  // This request is about to get a job, or a reply without one.
  void onRequest(const http::Head& head) {
    if (log_) log_->onRequest(head, context_.now);
  }
  void onJob(const Job* job) {
    if (log_) log_->onJob(job);
  }

  // The loop's own reply, which says only its status.
  void answer(Stream& stream, int status);
  void answer(Stream& stream, const FixedReply& reply);
  // The same in pieces.
  void begin(Stream& stream, http::ReplyHead head, Bytes headers);
  static void write(Stream& stream, Bytes bytes, bool last);
  // Whole lines for the workers' replies from now on.
  void addToHead(Bytes lines) { addedLines_ = lines; }

  // By when the stream's reply must begin, unless its handler is waiting for the body.
  Micros handlerDeadline(const Stream& stream) const;
  // Answers for a handler that has missed that. Its job is still to be aborted.
  void onOverrun(Stream& stream);
  // True if it has had something better to send than a 504.
  std::function<bool(Stream&)> answerOverrun;
  // Takes over a job whose worker has named a file.
  std::function<void(Job&, const Record&)> onFile;

  void onJobRecord(Job& job, const Record& record) override;
  void onReleased(Job& job, Fault fault) override;

 private:
  void count(const Stream& stream, const http::ReplyHead& head);
  void writeRaw(Stream& stream, const Record& record);
  static void fail(Stream& stream);

  Context& context_;
  RouteTally& tally_;
  std::unique_ptr<ReplyLog> log_;
  Bytes addedLines_;
  std::string joinedLines_;
};

}  // namespace pentaloop
