#include "io/outbound_tls.h"

#include <array>
#include <utility>

#include "io/outbound.h"

namespace pentaloop::io {
namespace {

using State = tls::Session::State;

constexpr size_t kReadBytes = 3 * tls::kRecordBytes;
constexpr size_t kWriteBytes = 4 * tls::kRecordBytes;
// A buffer that has grown past this is not kept for an idle connection.
constexpr size_t kKeptBytes = 1024;

}  // namespace

OutboundTls::OutboundTls(Outbound& socket, std::shared_ptr<const tls::Context> context, const std::string& host)
    : socket_(socket), session_(std::move(context)) {
  session_.expect(host);
}

int OutboundTls::flush() {
  while (!unsent_.empty() && sendError_ == 0) {
    const ssize_t sent = socket_.send(unsent_);
    if (sent == -EAGAIN) return sent;
    if (sent < 0) {
      sendError_ = sent;
    } else {
      unsent_.erase(0, sent);
    }
  }
  if (unsent_.capacity() > kKeptBytes) std::string().swap(unsent_);
  if (std::exchange(ending_, false)) socket_.sendFin();
  return sendError_;
}

int OutboundTls::shake() {
  std::array<char, kReadBytes> buffer;
  for (Bytes received;;) {
    session_.shake(received, unsent_);
    // If this fails, the next read says why.
    flush();
    if (session_.state() == State::kFailed) return -EPROTO;
    if (session_.state() == State::kOpen) {
      early_ = received;
      return 0;
    }
    const ssize_t size = socket_.receive(buffer);
    if (size <= 0) return size == 0 ? -ECONNRESET : size;
    received = {buffer.data(), static_cast<size_t>(size)};
  }
}

ssize_t OutboundTls::read(std::span<char> into) {
  std::array<char, kReadBytes> buffer;
  while (session_.state() == State::kOpen) {
    const ssize_t size =
        early_.empty() ? socket_.receive(buffer) : std::exchange(early_, {}).copy(buffer.data(), kReadBytes);
    if (size < 0) return size;
    // Many servers close without close_notify. Within a record, that has lost data for certain.
    if (size == 0) return session_.midRecord() ? -ECONNRESET : 0;
    const size_t plain = session_.decrypt({buffer.data(), static_cast<size_t>(size)}, into, unsent_);
    flush();
    if (plain > 0) return plain;
  }
  return session_.state() == State::kFailed ? -EPROTO : 0;
}

ssize_t OutboundTls::write(Bytes bytes) {
  for (size_t taken = 0;;) {
    const int result = flush();
    if (result != 0) return result == -EAGAIN && taken > 0 ? static_cast<ssize_t>(taken) : result;
    taken += std::exchange(unreportedBytes_, 0);
    if (taken >= bytes.size()) return bytes.size();
    const Bytes piece = bytes.substr(taken, kWriteBytes);
    if (!session_.encrypt(piece, unsent_)) return -EPROTO;
    unreportedBytes_ = piece.size();
  }
}

void OutboundTls::leave() {
  if (unreportedBytes_ == 0) session_.end(unsent_);
  flush();
}

void OutboundTls::endWriting() {
  session_.end(unsent_);
  ending_ = true;
  flush();
}

}  // namespace pentaloop::io
