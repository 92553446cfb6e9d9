// TLS on a connection that the app opened. It keeps Outbound's contract, with -EPROTO for a failed session.
#pragma once

#include <sys/types.h>

#include "codec/tls/session.h"

namespace pentaloop::io {

class Outbound;

class OutboundTls {
 public:
  OutboundTls(Outbound& socket, std::shared_ptr<const tls::Context> context, const std::string& host);

  // 0 once it is done.
  int shake();
  ssize_t read(std::span<char> into);
  // Bytes count as taken once the kernel has their records, so those that were not must be offered again.
  ssize_t write(Bytes bytes);
  void endWriting();
  // Before the socket closes. Says close_notify, unless a write has been cut short.
  void leave();
  // Sends what waits. 0 once nothing does.
  int flush();

  bool isQuiet() const { return early_.empty() && session_.state() == tls::Session::State::kOpen; }
  const tls::Session& session() const { return session_; }

 private:
  Outbound& socket_;
  tls::Session session_;
  std::string early_;  // came in the handshake's last read
  std::string unsent_;
  size_t unreportedBytes_ = 0;  // of plaintext, that have gone into `unsent_`
  int sendError_ = 0;
  bool ending_ = false;
};

}  // namespace pentaloop::io
