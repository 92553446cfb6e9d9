// One request and its reply, of no HTTP version.
#pragma once

#include "codec/http_reply.h"
#include "net/connection.h"

namespace pentaloop {

class HttpFraming;

// It lies in its job. One that the loop answers at once needs none.
struct Stream {
  static Stream& of(Job& job) { return job.attachment<Stream>(); }

  HttpFraming* framing = nullptr;
  Connection* connection = nullptr;
  Job* job = nullptr;
  Micros arrivedAt = 0;
  void* framingState = nullptr;  // what its framing keeps of it elsewhere
  Chain parked{};                // output that its framing cannot send yet

  bool headOnly : 1 = false;
  bool safe : 1 = false;   // its method is
  bool begun : 1 = false;  // its reply
  bool ended : 1 = false;
  bool bodyless : 1 = false;
  bool unsized : 1 = false;     // the reply has a body, whose length was not known
  bool closes : 1 = false;      // the client or the app wants the connection to end with it
  bool legacy : 1 = false;      // HTTP/1.0
  bool phrased : 1 = false;     // the reply's headers begin with its status line
  bool raw : 1 = false;         // a clientError listener has begun to answer
  bool sentByLoop : 1 = false;  // in pieces, so its job's owner hears when they have left
  bool malformed : 1 = false;   // its head is, and a clientError listener answers
};

inline Bytes takeLine(Bytes& lines) { return takeFront(lines, lines.find('\n') + 1); }

// Puts replies on the wire, in one version of HTTP. Limits, deadlines, the log and the counters are not its concern.
class HttpFraming {
 public:
  virtual ~HttpFraming() = default;

  // Before the reply. `head` is whole, as HTTP/1.1 has it.
  virtual void sendInterim(Stream& stream, Bytes head) = 0;
  // `headers` are whole lines. `head.delimiting` is kChunked for a length that is not known.
  virtual void sendHead(Stream& stream, http::ReplyHead head, Bytes headers) = 0;
  virtual void sendBody(Stream& stream, Bytes bytes, bool last) = 0;
  // Takes from the front of `bytes` what can be sent without being kept, which may be nothing.
  virtual void offerBody(Stream&, Bytes& /* bytes */) {}
  // Only in a reply of a stated length.
  virtual void sendFile(Stream& stream, FileSegment segment) = 0;
  // In place of the last of the body, and only in a reply of no stated length. They are whole lines.
  virtual void sendTrailers(Stream& stream, Bytes trailers) = 0;
  // The client must be able to tell that the reply is incomplete.
  virtual void cutShort(Stream& stream) = 0;
  // Its job now has a waiter, who is to be told once most of the output has been sent.
  virtual void awaitDrain(Stream& stream) = 0;
  // The handler asks for more of the request's body.
  virtual void wantBody(Stream& stream) = 0;
  // After a head with the status 101.
  virtual void switchProtocols(Stream& stream, uint32_t ticket, bool mayDeflate) = 0;
  // No worker has its job any more, and the framing must destroy that in time. On an open connection it has ended.
  virtual void onReleased(Stream& stream) = 0;
};

}  // namespace pentaloop
