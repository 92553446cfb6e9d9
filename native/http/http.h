// HTTP/1.1 and 1.0: http_requests.cc reads, http_replies.cc writes, and http.cc minds the connection between them.
#pragma once

#include <unordered_map>

#include "codec/http_head.h"
#include "codec/http_reply.h"
#include "dispatch/dispatcher.h"
#include "duplex/websocket.h"
#include "http/reply_log.h"

namespace pentaloop {

class Http final : public Protocol {
 public:
  // `inbox` leads to the acceptor, or is negative.
  Http(Context& context, Connections& connections, Dispatcher& dispatcher, WebSocket& websocket, int inbox);

  void setRoutes(std::vector<FixedRoute> routes);
  void logTo(const io::LogOptions& options) { log_ = std::make_unique<ReplyLog>(options); }
  void setUpgrades(bool upgrades) { upgrades_ = upgrades; }
  void setTime(std::time_t now) { writer_.setTime(now); }
  // After onOpen, for a connection that has had a request in another loop: it is idle, not slow with its first head.
  static void keepAlive(Connection& connection) { connection.http.headAt = 0; }

  void onOpen(Connection& connection) override;
  void onRefused(Connection& connection) override;
  bool wantsInput(const Connection& connection) const override;
  void onInput(Connection& connection, Bytes& input) override;
  void onPeerEnd(Connection& connection) override;
  void onInputEnd(Connection& connection) override;
  void onFlushed(Connection& connection) override;
  Micros deadline(const Connection& connection) const override;
  void onTimeout(Connection& connection) override;
  void onStop(Connection& connection, bool forced) override;
  void onClose(Connection& connection) override;
  void onJobRecord(Job& job, const Record& record) override;
  void onReleased(Job& job, Fault fault) override;

 private:
  using Body = HttpState::Body;

  bool takeRequest(Connection& connection, Bytes& input);
  bool findHead(Connection& connection, Bytes& input, http::Head& head);
  const FixedRoute* findRoute(const http::Head& head) const;
  void consumeHead(Connection& connection, const http::Head& head, Bytes& input, Body body);
  void submit(Job& job, Worker* worker, const http::Head& head, Bytes& input);
  void takeBody(Connection& connection, Bytes& input);
  Bytes decodeChunks(Connection& connection, Bytes& input);
  void endBody(Connection& connection, Bytes data, Fault fault);
  static Job* readerOf(const Connection& connection);

  // In these, a null job stands for the loop's own reply to a connection that has no jobs.
  void emit(Connection& connection, Job* job, Bytes bytes);
  void begin(Connection& connection, Job* job, Exchange& exchange, http::ReplyHead head, Bytes headers);
  void emitBody(Connection& connection, Job* job, const Exchange& exchange, Bytes bytes);
  void emitFile(Job& job, const Record& record);
  void answer(Connection& connection, Job* job, Exchange& exchange, int status);
  void answerAlone(Connection& connection, Exchange exchange, int status, const FixedRoute* route = nullptr);
  void reject(Connection& connection, int status, Exchange exchange = {});
  void switchProtocols(Job& job, const Record& record);
  void cutShort(Job& job);
  void count(int status);

  void advance(Connection& connection);
  void finish(Connection& connection);
  bool isIdle(const Connection& connection) const;
  void onIdle(Connection& connection);
  bool yields(const Connection& connection) const;
  Micros handlerDeadline(const Connection& connection) const;

  Context& context_;
  Connections& connections_;
  Dispatcher& dispatcher_;
  WebSocket& websocket_;
  bool upgrades_ = false;  // the app serves WebSocket
  const int inbox_;
  http::HeadWriter writer_;
  std::unique_ptr<ReplyLog> log_;
  std::vector<FixedRoute> routes_;
  std::unordered_multimap<Bytes, const FixedRoute*> routesByPath_;
  sys::Mapping decoded_{Connections::kMaxInputBytes};
  std::string certified_;                // the start of a request that has a client certificate
  const Connection* reading_ = nullptr;  // its input is in the scratch buffer, so it only looks idle
};

}  // namespace pentaloop
