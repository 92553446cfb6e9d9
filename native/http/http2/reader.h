// Makes requests of an HTTP/2 connection's frames. Each is written out as an HTTP/1 head, so that one parser decides
// what a request may be, and a worker reads one form.
#pragma once

#include "http/http2/writer.h"

namespace pentaloop {

class Http2Reader {
 public:
  Http2Reader(Context& context, Connections& connections, Requests& requests, Replies& replies, Http2Writer& writer)
      : context_(context), connections_(connections), requests_(requests), replies_(replies), writer_(writer) {}

  static void install(h2::session_callbacks* callbacks);

  // Anything but kNoError says that the session cannot be used again.
  h2::ErrorCode read(Http2Session& session, Bytes input);
  // Tries the requests again that wait for room.
  void retry(Http2Session& session);
  // Gives the handler what it has asked for, if that is there.
  void passBody(Http2Session& session, Http2Stream& h2Stream);
  void failBody(Http2Session& session, Http2Stream& h2Stream, Fault fault);
  void forget(const Http2Stream& h2Stream) {
    if (latest_ == &h2Stream) latest_ = nullptr;
  }

 private:
  Micros refillTime(const Http2Session& session) const;
  // These return false if the peer has gone too far.
  bool onFrameStart(Http2Session& session, const h2::frame_hd& frame);
  bool onBlockStart(Http2Session& session, const h2::frame_hd& frame);
  bool onField(Http2Session& session, Bytes name, Bytes value) const;
  bool onBlockEnd(Http2Session& session, Http2Stream& h2Stream);
  bool onFrame(Http2Session& session, const h2::frame_hd& frame);
  void onData(Http2Session& session, Http2Stream& h2Stream, Bytes data);

  void startLatest(Http2Session& session);
  bool start(Http2Session& session, Http2Stream& h2Stream, size_t headBytes);
  void refuse(Http2Session& session, Http2Stream& h2Stream, int status, Bytes method);
  Stream streamFor(Http2Session& session, Http2Stream& h2Stream, bool headOnly);

  Context& context_;
  Connections& connections_;
  Requests& requests_;
  Replies& replies_;
  Http2Writer& writer_;

  // These hold during one read. A request is kept back for as long as only its own body follows, as a body that
  // has come whole goes with its head.
  Http2Stream* latest_ = nullptr;
  size_t latestHeadBytes_ = 0;
  std::string message_;
  int64_t framedBytes_ = 0;

  sys::Mapping piece_{Connections::kMaxInputBytes};
};

}  // namespace pentaloop
