// Follows the requests and replies of an HTTP/1 connection by its bytes alone, so what it says holds whatever the
// program does with node:http's objects. It judges nothing: Node's parser does that.
#pragma once

#include "codec/chunked.h"

namespace pentaloop::run {

// What has to be done for a socket if its process dies now. lib/bridge/ledger.ts has the same list.
enum class Standing : uint8_t {
  kIdle,      // between two requests: another process can serve it
  kStarted,   // a request has been read, and no reply has begun: it can be told of the failure
  kOver,      // closed: the client can tell if a reply is cut short
  kUnframed,  // reset, since a close would pass for the end of the reply
  kInbox,     // no connection, but the socket over which the acceptor sends them
};

class Exchanges {
 public:
  void onRead(Bytes bytes);
  void onWritten(Bytes bytes);
  // `unsent` says that the kernel does not have all that was written.
  Standing standing(bool unsent) const;
  // Whether the next byte from the client begins a request.
  bool isBetweenRequests() const { return request_.part == Part::kNone && request_.partial.empty(); }

 private:
  enum class Part : uint8_t { kNone, kFields, kSized, kChunked, kRest };

  struct Message {
    // Consumes up to the end of a line of the head, or of the body. True if a head has just ended.
    bool advance(Bytes& bytes);
    bool takeLine(Bytes line);
    void beginBody(Part otherwise);

    Part part = Part::kNone;
    bool isHead = false;  // of a request
    bool chunked = false;
    bool sized = false;
    uint16_t status = 0;
    uint64_t leftBytes = 0;
    http::ChunkedDecoder decoder;
    std::string partial;  // the start of a line that has not ended
  };

  Message request_;
  Message reply_;
  uint32_t unanswered_ = 0;
  uint64_t heads_ = 0;  // a bit for each unanswered HEAD, the oldest request lowest
};

}  // namespace pentaloop::run
