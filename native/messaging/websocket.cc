#include "messaging/websocket.h"

namespace pentaloop {
namespace {

using websocket::FrameHead;
using websocket::Opcode;
using Found = websocket::FrameReader::Found;

// How long a peer that has closed, or has broken the protocol, waits for the handlers of its earlier messages.
constexpr Micros kAnswerWithin = kSecond;

}  // namespace

WebSocket::WebSocket(Context& context, Connections& connections, Dispatcher& dispatcher, const BusDescriptors& bus)
    : Duplex(context, connections, dispatcher),
      topics_(context, connections, bus,
              [this](Connection& connection, uint16_t code) { closeNow(connection, code); }) {}

// Also for a connection that has closed meanwhile: the worker counts on Open and Close.
void WebSocket::adopt(Job& request, uint32_t ticket, bool mayDeflate) {
  Connection& connection = connectionOf(request);
  connection.protocol = this;
  new (&connection.tcp) TcpState;
  new (&connection.tcp.reader) websocket::FrameReader(mayDeflate);
  connection.tcp.opened = true;
  connection.starved = false;
  connection.readAt = context_.now;
  connection.stayWith(request.worker);
  connection.setStateful(true);
  request.owner = this;
  new (request.attached) Event;

  announce(createJob(connection, true), eventOf(Kind::kOpen, connection, static_cast<int32_t>(ticket)));
  if (connection.phase == Connection::Phase::kClosed) return onClose(connection);
  connections_.arm(connection, pingDeadline(connection));
  onStop(connection, false);
}

bool WebSocket::takeMessage(Connection& connection, Bytes& input) {
  const auto [job, worker] = admitMessage(connection, true);
  if (!job) return false;
  TcpState& state = connection.tcp;
  state.pinged = false;
  const auto item = state.reader.next(context_.limits.frameBytes, input, reinterpret_cast<char*>(unmasked_.data()));
  if (item.found == Found::kPiece || item.found == Found::kLastPiece) {
    Record record = eventOf(Kind::kMessage, connection);
    record.with(kLast, item.found == Found::kLastPiece).with(kText, item.text).with(kAscii, item.ascii);
    record.with(kDeflated, item.deflated);
    submitMessage(*job, worker, record, {}, item.data);
    return true;
  }
  jobs_.destroy(*job);
  if (item.found == Found::kPing) sendControl(connection, Opcode::kPong, item.data);
  if (item.found == Found::kFailed) context_.counters.refusals.add();
  if (item.found == Found::kFailed || item.found == Found::kClose) {
    state.awaited = true;
    beginClose(connection, item.code, item.data);
    connections_.arm(connection, answerDeadline(connection));
  }
  return item.found != Found::kNothing;
}

void WebSocket::sendControl(Connection& connection, Opcode opcode, Bytes payload) {
  connections_.write(connection, FrameHead(opcode, payload.size()).bytes());
  connections_.write(connection, payload);
}

void WebSocket::onConnectionRecord(Connection& connection, Worker& worker, const Record& record) {
  // What the worker published before this record goes out before it.
  const Position position = record.as<fields::Frame>().position;
  topics_.deliver(position);
  if (!connection.open()) {
    // Only a waiter is left to tell.
  } else if (record.kind() == Kind::kSubscribe) {
    const bool on = record.as<fields::Subscribe>().on != 0;
    on ? topics_.add(connection, record.payload(), position) : topics_.remove(connection, record.payload());
  } else if (record.kind() == Kind::kFrame) {
    const uint16_t code = record.as<fields::Frame>().closeCode;
    record.has(kLast) ? closeNow(connection, code, record.payload()) : sendMessage(connection, worker, record);
  }
  noteWaiter(connection, worker, record);
}

// A long message has come in parts, and is queued whole, so that no published one can get into its middle.
void WebSocket::sendMessage(Connection& connection, Worker& worker, const Record& record) {
  if (worker.partsLost) return connections_.drop(connection, -ENOBUFS);
  const Bytes rest = record.payload();
  const Opcode opcode = record.has(kText) ? Opcode::kText : Opcode::kBinary;
  const FrameHead head(opcode, worker.parts.size + rest.size(), true, record.has(kDeflated));
  connections_.write(connection, head.bytes());
  if (!connection.open()) return;
  context_.pool.splice(connection.output, worker.parts);
  connections_.send(connection, rest);
}

// Unlike TCP's waiters, these learn that nothing at all is left, so that `bufferedBytes` can come down to 0.
void WebSocket::onFlushed(Connection& connection) {
  if (connection.output.empty()) tellWaiters(connection, false);
}

// Takes no more messages. Only the first code counts.
void WebSocket::beginClose(Connection& connection, uint16_t code, Bytes reason) {
  if (!connection.open() || connection.tcp.finished) return;
  connection.tcp.finished = true;
  Job& job = createJob(connection, true);
  if (code != websocket::kAbnormal) {
    const std::array<char, 2> digits{static_cast<char>(code >> 8), static_cast<char>(code)};
    const Bytes stated(digits.data(), code == websocket::kNoCode ? 0 : digits.size());
    const FrameHead head(Opcode::kClose, stated.size() + reason.size());
    for (const Bytes part : {head.bytes(), stated, reason}) {
      if (!context_.pool.append(Event::of(job).parked, part)) connections_.drop(connection, -ENOBUFS);
    }
    connection.parkedBytes += Event::of(job).parked.size;
  }
  if (connection.jobCount == 1) sendClose(connection);
  announce(job, eventOf(Kind::kEnd, connection, code), reason);
}

void WebSocket::closeNow(Connection& connection, uint16_t code, Bytes reason) {
  beginClose(connection, code, reason);
  sendClose(connection);
}

void WebSocket::sendClose(Connection& connection) {
  if (!connection.open()) return;
  Chain& frame = Event::of(*connection.jobs.last()).parked;
  connection.parkedBytes -= frame.size;
  context_.pool.splice(connection.output, frame);
  connections_.end(connection, true);
}

void WebSocket::onReleased(Job& job, Fault fault) {
  Connection& connection = connectionOf(job);
  const bool wasEnd = connection.tcp.finished && &job == connection.jobs.last();
  if (wasEnd) sendClose(connection);
  conclude(job);
  // A message has been lost, so nothing after it may be handled.
  if (fault != Fault::kNone) return closeNow(connection, websocket::kTryAgainLater);
  if (connection.tcp.finished && connection.jobCount == 1) sendClose(connection);
}

void WebSocket::onInputEnd(Connection& connection) {
  connection.tcp.awaited = true;
  connection.readAt = context_.now;
  beginClose(connection, websocket::kAbnormal);
  connections_.arm(connection, answerDeadline(connection));
}

// A client that reconnects finds the new code, so a reload does not wait for it to leave by itself.
void WebSocket::onStop(Connection& connection, bool forced) {
  if (forced) return closeNow(connection, websocket::kGoingAway);
  const bool leaving = context_.mode >= Mode::kHandingOver || (connection.worker && connection.worker->retiring);
  if (leaving) beginClose(connection, websocket::kGoingAway);
}

void WebSocket::onWorkerLost(Connection& connection) { closeNow(connection, websocket::kInternalError); }

void WebSocket::onClose(Connection& connection) {
  topics_.removeAll(connection);
  Duplex::onClose(connection);
}

Micros WebSocket::answerDeadline(const Connection& connection) const {
  return connection.tcp.awaited ? connection.readAt + kAnswerWithin : kNever;
}

// A silent peer is pinged halfway through the idle timeout, and has the other half to answer.
Micros WebSocket::pingDeadline(const Connection& connection) const {
  return deadlineAfter(connection.readAt, context_.timeouts.idle / 2);
}

Micros WebSocket::deadline(const Connection& connection) const {
  const Micros usual = deadlineOf(connection, pingDeadline(connection), connection.tcp.reader.midMessage());
  return std::min(usual, answerDeadline(connection));
}

void WebSocket::onTimeout(Connection& connection) {
  TcpState& state = connection.tcp;
  if (answerDeadline(connection) <= context_.now) return sendClose(connection);
  const bool betweenMessages = connection.jobs.empty() && connection.input.empty() && !state.reader.midMessage();
  if (betweenMessages && !state.pinged) {
    state.pinged = true;
    connection.readAt = context_.now;
    return sendControl(connection, Opcode::kPing, {});
  }
  countTimeout(connection);
  closeNow(connection, connection.jobs.empty() ? websocket::kPolicyViolation : websocket::kInternalError);
}

}  // namespace pentaloop
