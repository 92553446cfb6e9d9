// An HTTP/2 connection (RFC 9113): its start, its deadlines and its farewell. nghttp2 reads and writes the frames.
#pragma once

#include "http/http2/reader.h"
#include "memory/recycler.h"

namespace pentaloop {

class Http2 final : public Protocol {
 public:
  // Only after h2::load() has found the library.
  Http2(Context& context, Connections& connections, Jobs& jobs, Requests& requests, Replies& replies);

  void setTime(std::time_t now) { writer_.setTime(now); }
  // Asks every client to go on with a new connection.
  void sendAllAway();

  void onOpen(Connection& connection) override;
  // Its connections have been admitted under another protocol.
  void onRefused(Connection&) override {}
  // Always: what lets output go on, a window update, comes as input.
  bool wantsInput(const Connection& connection) const override { return connection.open(); }
  void onInput(Connection& connection, Bytes& input) override;
  // A client that can send no window update has gone.
  void onInputEnd(Connection& connection) override { connections_.end(connection, false); }
  void onFlushed(Connection& connection) override;
  Awaited awaits(const Connection& connection) const override;
  Micros deadline(const Connection& connection) const override;
  Micros deadlineWhileBlocked(const Connection& connection) const override;
  void onTimeout(Connection& connection) override;
  void onStop(Connection& connection, bool) override { connections_.markDirty(connection); }
  void onClose(Connection& connection) override;
  // It can only be Disconnect.
  void onConnectionRecord(Connection& connection, Worker&, const Record&) override {
    announceFarewell(*connection.http2);
  }

 private:
  void sendSettings(Http2Session& session);
  void announceFarewell(Http2Session& session);
  Micros farewellDeadline(const Http2Session& session) const;
  void hangUp(Http2Session& session, h2::ErrorCode code);
  Micros handlerDeadline(const Http2Stream& h2Stream) const;
  Micros bodyDeadline(const Http2Stream& h2Stream) const;
  Micros unreadDeadline(const Http2Stream& h2Stream) const;
  Micros windowDeadline(const Http2Session& session, const Http2Stream& h2Stream) const;

  Context& context_;
  Connections& connections_;
  Jobs& jobs_;
  Replies& replies_;
  Http2Writer writer_;
  Http2Reader reader_;
  std::unique_ptr<h2::session_callbacks, h2::Free> callbacks_;
  std::unique_ptr<h2::option, h2::Free> options_;
  Recycler recycler_;  // outlasts the sessions
  Table<Http2Session> sessions_;
};

}  // namespace pentaloop
