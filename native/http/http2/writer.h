// Frames replies as HTTP/2, each as fast as its own window lets it, and ends their streams.
#pragma once

#include <vector>

#include "dispatch/jobs.h"
#include "http/http2/session.h"
#include "http/requests.h"

namespace pentaloop {

class Http2Writer final : public HttpFraming {
 public:
  Http2Writer(Context& context, Connections& connections, Jobs& jobs)
      : context_(context), connections_(connections), jobs_(jobs) {}

  static void install(h2::session_callbacks* callbacks);
  void setTime(std::time_t now) { date_.setTime(now); }

  // Null if there are too many.
  Http2Stream* createStream(Http2Session& session, int32_t number);
  // Within the budget. False if it has no room, and the stream has been reset.
  bool park(Http2Session& session, Http2Stream& h2Stream, Chain& chain, Bytes bytes);
  // Moves bytes out of one of a stream's chains, or drops them.
  void unpark(Http2Session& session, Chain& chain, char* into, size_t count);
  // Opens the window again for body that no handler will ask for.
  void discard(Http2Session& session, const Http2Stream& h2Stream, size_t count);
  void sendContinue(Http2Session& session, const Http2Stream& h2Stream);
  void reset(Http2Session& session, Http2Stream& h2Stream, h2::ErrorCode code);
  // Moves frames to the connection's output, until that has enough for a write.
  void pump(Http2Session& session);
  // For a connection that has closed.
  void abandon(Http2Session& session);

  void sendInterim(Stream& stream, Bytes head) override;
  void sendHead(Stream& stream, http::ReplyHead head, Bytes headers) override;
  void sendBody(Stream& stream, Bytes bytes, bool last) override;
  void sendFile(Stream& stream, FileSegment segment) override;
  void sendTrailers(Stream& stream, Bytes trailers) override;
  void cutShort(Stream& stream) override;
  void awaitDrain(Stream& stream) override;
  void wantBody(Stream& stream) override;
  // No request asks for it here.
  void switchProtocols(Stream& stream, uint32_t, bool) override { cutShort(stream); }
  void onReleased(Stream& stream) override;

 private:
  static Http2Session& sessionOf(const Stream& stream) { return *stream.connection->http2; }
  // Null unless something can still be sent on it.
  static Http2Stream* liveStream(const Stream& stream);
  void addFields(Bytes lines);
  void onOutput(Http2Session& session, Http2Stream& h2Stream);
  ssize_t readOutput(Http2Session& session, Http2Stream& h2Stream, std::span<char> into, uint32_t& flags);
  void onStreamGone(Http2Session& session, Http2Stream& h2Stream);
  void review(Http2Session& session, Http2Stream& h2Stream);
  void dropChains(Http2Session& session, Http2Stream& h2Stream);
  void destroy(Http2Session& session, Http2Stream& h2Stream);

  Context& context_;
  Connections& connections_;
  Jobs& jobs_;
  Table<Http2Stream> h2Streams_{1 << 20};
  http::HeadWriter date_;
  std::vector<h2::nv> fields_;
};

}  // namespace pentaloop
