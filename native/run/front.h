// Stands between a server's clients and the copies of a program. It reads each head to pick a copy, and passes all
// bytes on as they are, so the copy's own node:http judges them. A client has one link at a time, a Unix connection to
// the copy of its latest request, and shares it with nobody.
#pragma once

#include <atomic>

#include "io/load/reply_reader.h"
#include "run/socket_loop.h"
#include "run/steering.h"

namespace pentaloop::run {

// A client's connection, with its link.
struct Passage {
  enum class Request : uint8_t {
    kHead,
    kSizedBody,
    kChunkedBody,
    kOpaque,  // where it ends is for the copy to say, so no request can follow it
  };

  explicit Passage(Connection& connection) : client(connection) {}

  Connection& client;
  Connection* link = nullptr;
  uint32_t copy = kNoCopy;  // the link's
  uint32_t home = kNoCopy;  // for requests that have no key

  Request request = Request::kHead;
  uint64_t bodyBytes = 0;  // to come
  http::ChunkedDecoder chunks;
  load::ReplyReader reply;
  std::string opening;  // of the reply, while it may issue a key

  Micros headAt = 0;     // when the wait for a head began; 0 while a link's keep-alive timeout holds
  Micros waitingAt = 0;  // when the wait for a copy to come up began
  Micros repliedAt = 0;
  bool busy = false;      // a reply is due, or it is a tunnel
  bool held = false;      // input waits, for that reply or for a copy
  bool upgrades = false;  // the reply may make it a tunnel
  bool tunnel = false;
  bool learns = false;
  bool owesError = false;  // if the link closes, the copy has failed
};

class Front final : public Carrier {
 public:
  // The server's own, which the program may change at any time. 0 is off.
  struct Timeouts {
    std::atomic<Micros> head = 0;
    std::atomic<Micros> keepAlive = 0;
  };

  // `copies` are where each listens for this server.
  Front(SocketLoop& loop, std::shared_ptr<Steering> steering, std::vector<sys::Address> copies, size_t headBytes);

  Timeouts& timeouts() { return timeouts_; }
  // From now on, a connection ends with its reply.
  void stop() { stopped_ = true; }
  void closeClients(bool idleOnly);

  void onOpen(Connection& client) override;
  void onRefused(Connection& client) override { connections_.drop(client, 0); }
  bool wantsInput(const Connection& client) const override;
  void onInput(Connection& client, Bytes& input) override;
  void onInputEnd(Connection& client) override;
  void onFlushed(Connection& client) override;
  Micros deadline(const Connection& client) const override;
  Micros writeTimeout(const Connection& client, Micros usual) const override;
  void onTimeout(Connection& client) override;
  void onClose(Connection& client) override;

 private:
  // The links' protocol.
  class Links final : public Protocol {
   public:
    explicit Links(Front& front) : front_(front) {}
    void onOpen(Connection&) override {}
    void onRefused(Connection& link) override { front_.connections_.drop(link, 0); }
    bool wantsInput(const Connection& link) const override;
    void onInput(Connection& link, Bytes& input) override;
    void onInputEnd(Connection& link) override { onClose(link); }
    void onFlushed(Connection& link) override;
    Micros deadline(const Connection&) const override { return kNever; }
    void onTimeout(Connection&) override {}
    void onClose(Connection& link) override;

   private:
    Front& front_;
  };

  Passage* passageOf(const Connection& connection) const;
  std::shared_ptr<Passage>& slotOf(const Connection& connection);
  bool begin(Passage& passage, Bytes& input);
  bool linkTo(Passage& passage, uint32_t copy);
  void unlink(Passage& passage);
  void waitForCopy(Passage& passage);
  Bytes takeBody(Passage& passage, Bytes& input);
  void onReplyBytes(Passage& passage, Bytes bytes);
  void learnFrom(Passage& passage, Bytes bytes);
  void setBusy(Passage& passage, bool busy);
  void answer(Passage& passage, Bytes status);

  Context& context_;
  Connections& connections_;
  const std::shared_ptr<Steering> steering_;
  const std::vector<sys::Address> copies_;
  const size_t headBytes_;
  Timeouts timeouts_;
  Links links_{*this};
  std::vector<std::shared_ptr<Passage>> passages_;  // by the slot of the client, and of the link
  Steering::Choice choice_;
  bool stopped_ = false;
};

}  // namespace pentaloop::run
