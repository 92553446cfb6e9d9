// Moves a connection's bytes. Only receiveRaw() and transmitRaw() touch the socket.
#include <array>

#include "net/connections.h"
#include "sys/transfer.h"

namespace pentaloop {
namespace {

using Phase = Connection::Phase;

constexpr size_t kPartsPerWrite = 64;

// The kernel is short of memory. No event will say when that is over.
bool isShortage(ssize_t result) { return result == -ENOBUFS || result == -ENOMEM; }

// One system call's worth of `output`, and of `more` behind it.
ssize_t sendFront(int socket, const Pool& pool, const Chain& output, Bytes more) {
  if (const FileSegment* segment = pool.frontFile(output)) {
    const ssize_t result = sys::sendFile(socket, segment->file->get(), segment->offset, segment->size);
    // The file has been truncated, so the length that the peer was promised cannot be kept.
    return result == 0 ? -EIO : result;
  }
  std::array<iovec, kPartsPerWrite + 1> parts;
  size_t count = pool.gather(output, {parts.data(), kPartsPerWrite});
  size_t left = output.size;
  for (size_t i = 0; i < count; i++) left -= parts[i].iov_len;
  if (left == 0 && !more.empty()) parts[count++] = {const_cast<char*>(more.data()), more.size()};
  // A head shares its packet with the start of its file.
  return sys::sendParts(socket, {parts.data(), count}, left > 0 && count < kPartsPerWrite);
}

}  // namespace

void Connections::feed(Connection& connection) {
  Protocol& protocol = *connection.protocol;
  if (!protocol.wantsInput(connection)) return;
  char* scratch = reinterpret_cast<char*>(scratch_.data());
  const size_t kept = connection.input.size;
  const bool needsBytes = kept == 0 || connection.starved;
  const size_t fresh = needsBytes && connection.readable ? receive(connection, scratch + kept) : 0;
  if (!connection.open()) return;

  if (fresh > 0 || !needsBytes) {
    if (kept > 0) context_.pool.take(connection.input, scratch, kept);
    Bytes input(scratch, kept + fresh);
    idleEviction_.onActivity();
    protocol.onInput(connection, input);
    if (!connection.open()) return;
    connection.starved = !input.empty() && connection.protocol == &protocol && protocol.wantsInput(connection) &&
                         connection.queue != Connection::Queue::kDeferred;
    PENTALOOP_ASSERT(!connection.starved || input.size() <= kMaxInputBytes - kReadBytes);
    if (!input.empty() && !context_.pool.append(connection.input, input)) return drop(connection, -ENOBUFS);
    trackHolder(connection, input.size() < kept + fresh);
  } else if (connection.inputEnded && !connection.endReported) {
    connection.endReported = true;
    protocol.onInputEnd(connection);
  }
  resume(connection);
}

size_t Connections::receive(Connection& connection, char* into) {
  // What comes while a connection ends is dropped, and need not be decrypted.
  if (connection.encrypted && connection.open()) return receiveEncrypted(connection, into);
  return receiveRaw(connection, into, kReadBytes);
}

size_t Connections::receiveRaw(Connection& connection, char* into, size_t size) {
  const ssize_t result = sys::receiveBytes(connection.fd.get(), into, size);
  if (result > 0) {
    // A short read has emptied a stream socket (epoll(7)), which saves the read that would say EAGAIN.
    // But a FIN that has been reported will not be reported again.
    connection.readable = static_cast<size_t>(result) == size || connection.peerEnded;
    connection.readAt = context_.now;
    return result;
  }
  if (isShortage(result)) {
    defer(connection);
    return 0;
  }
  connection.readable = false;
  if (result == 0) {
    connection.inputEnded = true;
    notePeerEnd(connection);
  } else if (result != -EAGAIN) {
    drop(connection, result);
  }
  return 0;
}

void Connections::notePeerEnd(Connection& connection) {
  if (connection.peerEnded) return;
  connection.peerEnded = true;
  if (connection.open()) connection.protocol->onPeerEnd(connection);
}

void Connections::write(Connection& connection, Bytes bytes) {
  if (!connection.open()) return;
  if (!context_.pool.append(connection.output, bytes)) return drop(connection, -ENOBUFS);
  markDirty(connection);
}

void Connections::flush(Connection& connection, Bytes more) {
  if (connection.phase >= Phase::kLingering) return;
  if (!connection.open()) more = {};
  if (connection.registered && dirty_.contains(connection)) dirty_.remove(connection);
  const bool hadOutput = connection.hasUnsent() || !more.empty();
  const bool progressed = transmit(connection, more);
  if (!more.empty() && !context_.pool.append(connection.output, more)) drop(connection, -ENOBUFS);
  if (connection.phase == Phase::kDoomed) return;

  if (progressed || (hadOutput && !connection.blocked)) connection.wroteAt = context_.now;
  connection.blocked = connection.hasUnsent();
  trackHolder(connection, progressed);
  if (connection.phase == Phase::kEnding) {
    if (!connection.blocked) finishEnding(connection);
  } else if (connection.output.size <= kLowWaterBytes) {
    connection.protocol->onFlushed(connection);
    idleEviction_.look(connection);
    resume(connection);
  }
}

void Connections::offer(Connection& connection, Bytes& more) {
  if (!connection.open()) return;
  if (transmit(connection, more)) {
    connection.wroteAt = context_.now;
    trackHolder(connection, true);
  }
  markDirty(connection);
}

bool Connections::transmit(Connection& connection, Bytes& more) {
  return connection.encrypted ? transmitEncrypted(connection, more) : transmitRaw(connection, connection.output, more);
}

// Sends `output`, then `more`, for as long as the socket takes them. True if it took any.
bool Connections::transmitRaw(Connection& connection, Chain& output, Bytes& more) {
  bool progressed = false;
  while (connection.writable && (!output.empty() || !more.empty())) {
    const ssize_t result = sendFront(connection.fd.get(), context_.pool, output, more);
    if (result == -EAGAIN) {
      connection.writable = false;
    } else if (result < 0) {
      isShortage(result) ? defer(connection) : drop(connection, result);
      break;
    } else {
      const size_t queued = std::min<size_t>(result, output.size);
      context_.pool.take(output, nullptr, queued);
      more.remove_prefix(result - queued);
      progressed = true;
    }
  }
  return progressed;
}

void Connections::flushDirty() {
  while (Connection* connection = dirty_.popFront()) {
    flush(*connection);
    if (connection->registered || connection->phase >= Phase::kDoomed) continue;
    const uint32_t interest = sys::kReadable | sys::kWritable | sys::kEdge;
    const int result = context_.poller.add(connection->fd.get(), interest, tokenOf(connection->id));
    connection->registered = result == 0;
    if (result != 0) drop(*connection, result);
  }
}

}  // namespace pentaloop
