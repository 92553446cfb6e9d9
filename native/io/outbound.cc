#include "io/outbound.h"

#include "sys/sockets.h"
#include "sys/transfer.h"

namespace pentaloop::io {

Outbound::Outbound(const sys::Address& address, sys::Poller& poller, uint64_t token)
    : poller_(poller), fd_(sys::openSocket(address.family())) {
  if (address.family() != AF_UNIX) {
    sys::SocketOptions options;
    options.noDelay = true;
    sys::applyOptions(fd_.get(), options);
  }
  const int result = sys::startConnect(fd_.get(), address);
  if (result != -EINPROGRESS) sys::require(result, "connect");
  sys::require(poller.add(fd_.get(), sys::kReadable | sys::kWritable | sys::kEdge, token), "poll");
}

Outbound::~Outbound() {
  if (tls_) tls_->leave();
  poller_.remove(fd_.get());
}

void Outbound::onEvent(uint32_t ready) {
  connecting_ = false;
  if (ready & (sys::kEof | sys::kHangup | sys::kError)) peerEnded_ = true;
  if (ready & sys::kReadable || peerEnded_) readable_ = true;
  if (tls_) tls_->flush();
}

int Outbound::connectStatus() { return connecting_ ? -EAGAIN : -sys::takeSocketError(fd_.get()); }

void Outbound::startTls(std::shared_ptr<const tls::Context> context, const std::string& host) {
  tls_ = std::make_unique<OutboundTls>(*this, std::move(context), host);
}

OutboundTls& Outbound::tls() const {
  if (!tls_) throw sys::SystemError(EINVAL, "tls");
  return *tls_;
}

ssize_t Outbound::read(std::span<char> into) { return tls_ ? tls_->read(into) : receive(into); }

ssize_t Outbound::write(std::string_view bytes) { return tls_ ? tls_->write(bytes) : send(bytes); }

void Outbound::endWriting() { tls_ ? tls_->endWriting() : sendFin(); }

ssize_t Outbound::receive(std::span<char> into) {
  if (!readable_) return -EAGAIN;
  const ssize_t result = sys::receiveBytes(fd_.get(), into.data(), into.size());
  // A short read has emptied the socket. But an end that is already reported brings no further event.
  if (result == -EAGAIN || (result > 0 && static_cast<size_t>(result) < into.size())) readable_ = peerEnded_;
  return result;
}

ssize_t Outbound::send(std::string_view bytes) { return sys::sendBytes(fd_.get(), bytes.data(), bytes.size()); }

void Outbound::sendFin() { shutdown(fd_.get(), SHUT_WR); }

bool Outbound::isQuiet() {
  if (tls_ && !tls_->isQuiet()) return false;
  char next = 0;
  return !peerEnded_ && sys::retrying([&] { return recv(fd_.get(), &next, 1, MSG_PEEK); }) == -EAGAIN;
}

}  // namespace pentaloop::io
