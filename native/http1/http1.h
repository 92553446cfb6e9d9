// An HTTP/1 connection: what it waits for, for how long, and its end.
#pragma once

#include "http1/reader.h"

namespace pentaloop {

class Http1 final : public Protocol {
 public:
  Http1(Context& context, Connections& connections, Jobs& jobs, Requests& requests, Replies& replies,
        WebSocket& websocket)
      : context_(context),
        connections_(connections),
        jobs_(jobs),
        replies_(replies),
        writer_(context, connections, jobs, websocket),
        reader_(context, connections, requests, replies, writer_) {}

  void setUpgrades(bool upgrades) { reader_.setUpgrades(upgrades); }
  void setTakeOver(TakeOver takeOver, Protocol& taker) { reader_.setTakeOver(takeOver, taker); }
  void setTime(std::time_t now) { writer_.setTime(now); }
  // After onOpen, for a connection that has had a request in another loop: it is idle, not slow with its first head.
  static void keepAlive(Connection& connection) { connection.http.headAt = 0; }

  void onOpen(Connection& connection) override { connection.http = {.headAt = context_.now}; }
  void onRefused(Connection& connection) override;
  bool wantsInput(const Connection& connection) const override { return Http1Reader::wantsInput(connection); }
  void onInput(Connection& connection, Bytes& input) override { reader_.read(connection, input); }
  void onPeerEnd(Connection& connection) override { writer_.probe(connection); }
  void onInputEnd(Connection& connection) override;
  void onFlushed(Connection& connection) override;
  Awaited awaits(const Connection& connection) const override;
  Micros deadline(const Connection& connection) const override;
  void onTimeout(Connection& connection) override;
  void onClose(Connection& connection) override { writer_.abandon(connection); }

 private:
  Micros handlerDeadline(const Connection& connection) const;

  Context& context_;
  Connections& connections_;
  Jobs& jobs_;
  Replies& replies_;
  Http1Writer writer_;
  Http1Reader reader_;
};

}  // namespace pentaloop
