// Cuts a connection's bytes into HTTP/1 requests and their bodies.
#pragma once

#include "http/http1/writer.h"
#include "http/requests.h"

namespace pentaloop {

class Http1Reader {
 public:
  Http1Reader(Context& context, Connections& connections, Requests& requests, Replies& replies, Http1Writer& writer)
      : context_(context), connections_(connections), requests_(requests), replies_(replies), writer_(writer) {}

  void setUpgrades(bool upgrades) { upgrades_ = upgrades; }
  void setTakeOver(TakeOver takeOver, Protocol& taker) {
    takeOver_ = takeOver;
    taker_ = &taker;
  }

  static bool wantsInput(const Connection& connection);
  void read(Connection& connection, Bytes& input);
  void endBody(Connection& connection, Bytes data, Fault fault);
  // Refuses a request whose end cannot be found, and with it the rest of the connection.
  void reject(Connection& connection, int status, const http::Head& head = {});
  // The same for a head that is at fault, except that the app answers if it asks to. `bytes` are what has come of it.
  // False if that has to wait.
  bool rejectHead(Connection& connection, int status, Bytes bytes, const http::Head& head = {});
  // The job whose worker has asked for more of the body, and has not forwarded the request since.
  static Job* readerOf(const Connection& connection);

 private:
  Stream streamFor(Connection& connection, const http::Head& head);
  bool findHead(Connection& connection, Bytes& input, http::Head& head);
  bool takeRequest(Connection& connection, Bytes& input);
  void answerAlone(Stream stream, int status, const FixedReply* fixed = nullptr);
  void takeBody(Connection& connection, Bytes& input);
  Bytes decodeChunks(Connection& connection, Bytes& input);

  Context& context_;
  Connections& connections_;
  Requests& requests_;
  Replies& replies_;
  Http1Writer& writer_;
  bool upgrades_ = false;  // the app serves WebSocket
  TakeOver takeOver_;
  Protocol* taker_ = nullptr;
  bool takenOver_ = false;  // the connection that is being read
  sys::Mapping decoded_{Connections::kMaxInputBytes};
  std::string trailers_;  // as far as they came with that
};

}  // namespace pentaloop
