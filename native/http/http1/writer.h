// Frames replies as HTTP/1.1 or 1.0, and lets them out in the order of their requests.
#pragma once

#include "http/stream.h"
#include "messaging/websocket.h"

namespace pentaloop {

class Http1Writer final : public HttpFraming {
 public:
  Http1Writer(Context& context, Connections& connections, Jobs& jobs, WebSocket& websocket)
      : context_(context), connections_(connections), jobs_(jobs), websocket_(websocket) {}

  void setTime(std::time_t now) { lines_.setTime(now); }

  // Bytes as they are, behind those of earlier streams.
  void emit(Stream& stream, Bytes bytes);
  // Finds out whether a client that has sent its FIN has gone, or has only finished sending.
  void probe(Connection& connection);
  // Destroys the jobs whose replies have gone out, and makes way for the next.
  void advance(Connection& connection);
  // Closes once the output is sent.
  void finish(Connection& connection);
  // For a connection that has closed.
  void abandon(Connection& connection);

  void sendInterim(Stream& stream, Bytes head) override;
  void sendHead(Stream& stream, http::ReplyHead head, Bytes headers) override;
  void sendBody(Stream& stream, Bytes bytes, bool last) override;
  void offerBody(Stream& stream, Bytes& bytes) override;
  void sendFile(Stream& stream, FileSegment segment) override;
  void sendTrailers(Stream& stream, Bytes trailers) override;
  void cutShort(Stream& stream) override;
  void awaitDrain(Stream& stream) override { connections_.markDirty(*stream.connection); }
  void wantBody(Stream& stream) override;
  void switchProtocols(Stream& stream, uint32_t ticket, bool mayDeflate) override {
    websocket_.adopt(*stream.job, ticket, mayDeflate);
  }
  void onReleased(Stream& stream) override;

 private:
  static bool isFirst(const Stream& stream) { return !stream.job || stream.job == stream.connection->jobs.first(); }
  void dropParked(Stream& stream);
  void destroy(Stream& stream);

  Context& context_;
  Connections& connections_;
  Jobs& jobs_;
  WebSocket& websocket_;
  http::HeadWriter lines_;
};

}  // namespace pentaloop
