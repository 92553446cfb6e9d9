// What receive() and transmit() do for an encrypted connection. A turn still costs one read and one write.
#include <array>

#include "net/connections.h"
#include "net/tls_link.h"

namespace pentaloop {
namespace {

using Phase = Connection::Phase;
using TlsState = tls::Session::State;

// Decrypted, these fit into one plain read, even behind a record that an earlier read has begun.
constexpr size_t kCipherBytes = Connections::kReadBytes - tls::kRecordBytes;
// Encrypted for one write. It bounds what has to be kept if the socket takes none of it.
constexpr size_t kBatchBytes = 4 * tls::kRecordBytes;

}  // namespace

size_t Connections::receiveEncrypted(Connection& connection, char* into) {
  TlsLink& link = *connection.tls;
  std::array<char, kCipherBytes> cipher;
  size_t size = std::min<size_t>(link.early.size, kCipherBytes);
  if (size > 0) {
    context_.pool.take(link.early, cipher.data(), size);
    trackHolder(connection, true);
  } else {
    size = receiveRaw(connection, cipher.data(), kCipherBytes);
  }
  if (size == 0) return 0;

  wire_.clear();
  const size_t plain = link.session->decrypt({cipher.data(), size}, {into, kReadBytes}, wire_);
  // Reading can call for an answer, such as an alert. It waits for the socket as all output does.
  if (!wire_.empty()) {
    if (!context_.pool.append(link.unsent, wire_)) drop(connection, -ENOBUFS);
    markDirty(connection);
  }
  if (link.session->state() == TlsState::kFailed) {
    Bytes nothing;
    transmitEncrypted(connection, nothing);
    drop(connection, -EPROTO);
  } else if (link.session->state() == TlsState::kPeerEnded) {
    connection.readable = false;
    connection.inputEnded = true;
    notePeerEnd(connection);
  }
  return plain;
}

// Encrypts the next batch of the output, and of `more` behind it, into `wire_`. Returns 0 or -errno.
int Connections::encryptBatch(Connection& connection, Bytes& more) {
  tls::Session& session = *connection.tls->session;
  Chain& output = connection.output;
  while (wire_.size() < kBatchBytes && !(output.empty() && more.empty())) {
    // Records are filled, since each one costs a call into the cipher and a tag.
    std::array<char, tls::kRecordBytes> record;
    size_t size = 0;
    while (!output.empty() && size < record.size()) {
      const ssize_t peeked = context_.pool.peek(output, std::span(record).subspan(size));
      if (peeked < 0) return peeked;
      context_.pool.take(output, nullptr, peeked);
      size += peeked;
    }
    const Bytes tail = takeFront(more, record.size() - size);
    const Bytes plain = size == 0 ? tail : Bytes(record.data(), size + tail.copy(record.data() + size, tail.size()));
    if (!session.encrypt(plain, wire_)) return -EPROTO;
  }
  if (connection.phase != Phase::kOpen && output.empty()) session.end(wire_);
  return 0;
}

bool Connections::transmitEncrypted(Connection& connection, Bytes& more) {
  Chain& unsent = connection.tls->unsent;
  bool progressed = false;
  for (;;) {
    wire_.clear();
    // What is left of a handshake shares a write with the first reply. Behind more than that, plaintext waits.
    const bool takesMore = connection.writable && unsent.size < tls::kRecordBytes;
    const int error = takesMore ? encryptBatch(connection, more) : 0;
    if (error != 0) drop(connection, error);
    if (error != 0 || (unsent.empty() && wire_.empty())) return progressed;
    Bytes records = wire_;
    progressed |= transmitRaw(connection, unsent, records);
    if (!context_.pool.append(unsent, records)) drop(connection, -ENOBUFS);
    if (!unsent.empty() || connection.phase == Phase::kDoomed) return progressed;
  }
}

void Connections::releaseTls(Connection& connection) {
  // A connection that is closed in good order says so, if its socket has room.
  if (connection.error == 0 && !connection.hasUnsent()) {
    Bytes nothing;
    transmitEncrypted(connection, nothing);
  }
  context_.pool.clear(connection.tls->early);
  context_.pool.clear(connection.tls->unsent);
  connection.encrypted = false;
  connection.tls.reset();
}

void Connections::endOutput(Connection& connection) {
  if (connection.encrypted) {
    std::string notice;
    connection.tls->session->end(notice);
    if (context_.pool.append(connection.tls->unsent, notice)) flush(connection);
    // What the socket has no room for could never follow the FIN.
    context_.pool.clear(connection.tls->unsent);
  }
  shutdown(connection.fd.get(), SHUT_WR);
}

}  // namespace pentaloop
