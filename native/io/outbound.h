// A connection that the app or the load generator opened. Its bytes all pass through read() and write().
#pragma once

#include <sys/types.h>

#include <span>
#include <string_view>

#include "io/outbound_tls.h"
#include "sys/address.h"
#include "sys/poller.h"

namespace pentaloop::io {

// The socket is registered once, edge-triggered, so a round trip makes no call but send and recv.
class Outbound {
 public:
  // Starts to connect. Throws if that fails at once; the call is "connect" if the peer is the cause.
  Outbound(const sys::Address& address, sys::Poller& poller, uint64_t token);
  Outbound(const Outbound&) = delete;
  ~Outbound();

  // Takes note of what the poller reported.
  void onEvent(uint32_t ready);

  // 0 once connected, -EAGAIN until then, or another -errno.
  int connectStatus();

  // Once connected. No other call is of use until the handshake is done. Throws tls::Error.
  void startTls(std::shared_ptr<const tls::Context> context, const std::string& host);
  // Throws if TLS has not been started.
  OutboundTls& tls() const;

  // These return a byte count or -errno; read() returns 0 at the end. After -EAGAIN an event will follow.
  ssize_t read(std::span<char> into);
  ssize_t write(std::string_view bytes);

  // Sends FIN, behind close_notify under TLS.
  void endWriting();

  // Whether the peer has sent nothing unread and has not closed. Asks the kernel, since an event may be waiting.
  bool isQuiet();

 private:
  friend OutboundTls;

  ssize_t receive(std::span<char> into);
  ssize_t send(std::string_view bytes);
  void sendFin();

  sys::Poller& poller_;
  sys::Fd fd_;
  std::unique_ptr<OutboundTls> tls_;
  bool connecting_ = true;
  bool readable_ = false;
  bool peerEnded_ = false;
};

}  // namespace pentaloop::io
