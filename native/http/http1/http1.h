// An HTTP/1 connection: what it waits for, for how long, and its end.
#pragma once

#include "http/http1/reader.h"

namespace pentaloop {

class Http1 final : public Protocol {
 public:
  Http1(Context& context, Connections& connections, Jobs& jobs, Requests& requests, Replies& replies,
        WebSocket& websocket)
      : context_(context),
        connections_(connections),
        jobs_(jobs),
        requests_(requests),
        replies_(replies),
        writer_(context, connections, jobs, websocket),
        reader_(context, connections, requests, replies, writer_) {}

  void setUpgrades(bool upgrades) { reader_.setUpgrades(upgrades); }
  void setTakeOver(TakeOver takeOver, Protocol& taker) { reader_.setTakeOver(takeOver, taker); }
  // It gets the connections whose clients choose it.
  void setHttp2(Protocol& http2) { http2_ = &http2; }
  void setTime(std::time_t now) { writer_.setTime(now); }
  // After onOpen, for a connection that has had a request in another loop: it is idle, not slow with its first head.
  static void keepAlive(Connection& connection) { connection.http.headAt = 0; }

  void onOpen(Connection& connection) override;
  void onRefused(Connection& connection) override;
  bool wantsInput(const Connection& connection) const override { return Http1Reader::wantsInput(connection); }
  void onInput(Connection& connection, Bytes& input) override;
  void onPeerEnd(Connection& connection) override { writer_.probe(connection); }
  void onInputEnd(Connection& connection) override;
  void onFlushed(Connection& connection) override;
  Awaited awaits(const Connection& connection) const override;
  Micros deadline(const Connection& connection) const override;
  void onTimeout(Connection& connection) override;
  void onClose(Connection& connection) override { writer_.abandon(connection); }
  void onConnectionRecord(Connection& connection, Worker&, const Record&) override;

 private:
  Micros handlerDeadline(const Connection& connection) const;

  Context& context_;
  Connections& connections_;
  Jobs& jobs_;
  Requests& requests_;
  Replies& replies_;
  Protocol* http2_ = nullptr;
  Http1Writer writer_;
  Http1Reader reader_;
};

}  // namespace pentaloop
