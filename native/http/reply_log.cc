#include "http/reply_log.h"

#include <system_error>

#include "io/standard_stream.h"

namespace pentaloop {
namespace {

void reportLogTrouble(const CounterTable& table, const std::string& what) {
  if (table.server().logFailedAt.takeTurnToReport(sys::now())) io::report("the access log " + what);
}

}  // namespace

// The log's thread can outlive the loop, so it has a table of its own.
ReplyLog::ReplyLog(const io::LogOptions& options, Context& context)
    : context_(context), log_(options, [table = context.table](int error) {
        const std::string why =
            error == io::LogTarget::kUnknownHost ? "Unknown host" : std::generic_category().message(error);
        reportLogTrouble(table, "cannot be written: " + why + ". Lines past accessLog.maxBytes are dropped");
      }) {}

void ReplyLog::onDrop() {
  context_.counters.droppedLines.add();
  if (!dropping_) reportLogTrouble(context_.table, "is behind by accessLog.maxBytes, so lines are dropped");
}

}  // namespace pentaloop
