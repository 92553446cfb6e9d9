#include "http/http2/reader.h"

namespace pentaloop {
namespace {

// A head may be this many times its limit and still get a 431. HPACK lets a few bytes stand for far more.
constexpr size_t kMostHeadLimits = 4;
constexpr int kOversizedCost = 50;

Http2Session& sessionFor(void* user) { return *static_cast<Http2Session*>(user); }
int outcome(bool goesOn) { return goesOn ? 0 : h2::ERR_CALLBACK_FAILURE; }

}  // namespace

void Http2Reader::install(h2::session_callbacks* callbacks) {
  using h2::frame_hd;
  h2::lib.session_callbacks_set_on_begin_frame_callback(callbacks, [](h2::session*, const frame_hd* frame, void* user) {
    return outcome(sessionFor(user).reader->onFrameStart(sessionFor(user), *frame));
  });
  h2::lib.session_callbacks_set_on_begin_headers_callback(
      callbacks, [](h2::session*, const frame_hd* frame, void* user) {
        return outcome(sessionFor(user).reader->onBlockStart(sessionFor(user), *frame));
      });
  h2::lib.session_callbacks_set_on_header_callback(
      callbacks, [](h2::session*, const frame_hd*, const char* name, size_t nameBytes, const char* value,
                    size_t valueBytes, uint8_t, void* user) {
        return outcome(sessionFor(user).reader->onField(sessionFor(user), {name, nameBytes}, {value, valueBytes}));
      });
  h2::lib.session_callbacks_set_on_frame_recv_callback(callbacks, [](h2::session*, const frame_hd* frame, void* user) {
    return outcome(sessionFor(user).reader->onFrame(sessionFor(user), *frame));
  });
  h2::lib.session_callbacks_set_on_data_chunk_recv_callback(
      callbacks, [](h2::session* library, uint8_t, int32_t number, const char* data, size_t size, void* user) {
        // Only the streams' own windows hold a client back, so that one handler that does not read stops no other.
        h2::lib.session_consume_connection(library, size);
        if (Http2Stream* h2Stream = sessionFor(user).h2StreamOf(number))
          sessionFor(user).reader->onData(sessionFor(user), *h2Stream, {data, size});
        return 0;
      });
}

h2::ErrorCode Http2Reader::read(Http2Session& session, Bytes input) {
  framedBytes_ = 0;
  const ssize_t result = h2::lib.session_mem_recv(session.get(), input.data(), input.size());
  if (result < 0) {
    latest_ = nullptr;
    return result == h2::ERR_BAD_CLIENT_MAGIC ? h2::kProtocolError : h2::kCalmDown;
  }
  startLatest(session);
  // A frame counts in full when it starts, so this can be negative.
  return session.skippedBytes.spend(std::ssize(input) - framedBytes_, refillTime(session)) ? h2::kNoError
                                                                                           : h2::kCalmDown;
}

// Nothing comes back to a peer that does not read, as the answers to its frames would pile up in the library.
Micros Http2Reader::refillTime(const Http2Session& session) const {
  return session.connection->blocked ? 0 : context_.now;
}

bool Http2Reader::onFrameStart(Http2Session& session, const h2::frame_hd& frame) {
  framedBytes_ += static_cast<int64_t>(h2::kFrameHeadBytes + frame.length);
  if (frame.type != h2::kContinuation) session.blockAt = 0;
  if (frame.type == h2::kWindowUpdate && session.updatesDue > 0) {
    session.updatesDue--;
    return true;
  }
  // A request earns back what its HEADERS cost once it has proved to be one.
  const bool carries = frame.type == h2::kData && (frame.length > 0 || (frame.flags & h2::kEndStream));
  return carries || session.idleFrames.spend(1, refillTime(session));
}

bool Http2Reader::onBlockStart(Http2Session& session, const h2::frame_hd& frame) {
  startLatest(session);
  Http2Session::Block& block = session.block;
  for (std::string* part : {&block.method, &block.path, &block.authority, &block.cookies, &block.lines}) part->clear();
  block.sizeBytes = 0;
  session.blockAt = context_.now;
  session.blockNumber = frame.stream_id;
  if (session.h2StreamOf(frame.stream_id)) return true;
  if (!writer_.createStream(session, frame.stream_id)) {
    context_.counters.refusals.add();
    return h2::lib.submit_rst_stream(session.get(), 0, frame.stream_id, h2::kRefusedStream) == 0;
  }
  // Unless the client says otherwise, replies take turns. By itself the library would finish one first.
  const h2::extpri takesTurns{3, 1};
  h2::lib.session_change_extpri_stream_priority(session.get(), frame.stream_id, &takesTurns, 0);
  return true;
}

// The library has checked that neither holds a line's end, and that pseudo-headers are whole and come once.
bool Http2Reader::onField(Http2Session& session, Bytes name, Bytes value) const {
  Http2Session::Block& block = session.block;
  block.sizeBytes += name.size() + value.size() + Bytes(": \r\n").size();
  if (block.sizeBytes > context_.limits.headerBytes)
    return block.sizeBytes <= kMostHeadLimits * context_.limits.headerBytes;
  if (name == ":method") {
    block.method = value;
  } else if (name == ":path") {
    block.path = value;
  } else if (name == ":authority") {
    block.authority = value;
  } else if (name == "cookie") {
    block.cookies.append(block.cookies.empty() ? "" : "; ").append(value);
  } else if (name != ":scheme" && (name != "host" || value != block.authority)) {
    // A Host that differs from the authority is a second one, which the parser refuses.
    block.lines.append(name).append(": ").append(value).append("\r\n");
  }
  return true;
}

bool Http2Reader::onBlockEnd(Http2Session& session, Http2Stream& h2Stream) {
  const Http2Session::Block& block = session.block;
  const bool isTrailers = std::exchange(h2Stream.hasHead, true);
  if (block.sizeBytes > context_.limits.headerBytes) {
    isTrailers ? failBody(session, h2Stream, Fault::kBadBody) : refuse(session, h2Stream, 431, block.method);
    return session.idleFrames.spend(kOversizedCost, refillTime(session));
  }
  session.idleFrames.earn(1);
  if (isTrailers) {
    h2Stream.trailersIn = block.lines;
    return true;
  }
  // A CONNECT has no path.
  message_.assign(block.method)
      .append(" ")
      .append(block.path.empty() ? "*" : Bytes(block.path))
      .append(" HTTP/1.1\r\n");
  if (!block.authority.empty()) message_.append("host: ").append(block.authority).append("\r\n");
  message_.append(block.lines);
  if (!block.cookies.empty()) message_.append("cookie: ").append(block.cookies).append("\r\n");
  latestHeadBytes_ = message_.append("\r\n").size();
  latest_ = &h2Stream;
  return true;
}

bool Http2Reader::onFrame(Http2Session& session, const h2::frame_hd& frame) {
  session.blockAt = 0;
  // The client has seen the notice, so all that it sent before is here.
  if (frame.type == h2::kPing && (frame.flags & h2::kAck)) session.farewellAt = context_.now;
  Http2Stream* h2Stream = frame.type <= h2::kHeaders ? session.h2StreamOf(frame.stream_id) : nullptr;
  if (!h2Stream || h2Stream->reset) return true;
  h2Stream->received = (frame.flags & h2::kEndStream) != 0;
  if (frame.type == h2::kHeaders && !onBlockEnd(session, *h2Stream)) return false;
  if (h2Stream != latest_) {
    passBody(session, *h2Stream);
  } else if (h2Stream->received) {
    startLatest(session);
  }
  return true;
}

void Http2Reader::onData(Http2Session& session, Http2Stream& h2Stream, Bytes data) {
  h2Stream.bodyBytes += data.size();
  if (h2Stream.bodyBytes > context_.limits.bodyBytes && h2Stream.fault == Fault::kNone) {
    if (&h2Stream == latest_) startLatest(session);
    if (h2Stream.job) context_.counters.refusals.add();
    failBody(session, h2Stream, Fault::kBodyTooLarge);
  }
  if (&h2Stream == latest_) return void(message_.append(data));
  if (h2Stream.fault != Fault::kNone || h2Stream.reset) return;
  if (!h2Stream.job && h2Stream.head.empty()) return writer_.discard(session, h2Stream, data.size());
  writer_.park(session, h2Stream, h2Stream.input, data);
}

void Http2Reader::startLatest(Http2Session& session) {
  Http2Stream* h2Stream = std::exchange(latest_, nullptr);
  if (!h2Stream) return;
  const Bytes body = Bytes(message_).substr(latestHeadBytes_);
  const bool goesWhole = h2Stream->received && session.waitingCount == 0;
  if (!goesWhole && !writer_.park(session, *h2Stream, h2Stream->input, body)) return;
  if (!goesWhole) message_.resize(latestHeadBytes_);
  if (session.waitingCount == 0 && start(session, *h2Stream, latestHeadBytes_)) return;

  if (goesWhole && !writer_.park(session, *h2Stream, h2Stream->input, body)) return;
  if (writer_.park(session, *h2Stream, h2Stream->head, Bytes(message_).substr(0, latestHeadBytes_)))
    session.waitingCount++;
}

void Http2Reader::retry(Http2Session& session) {
  for (Http2Stream* h2Stream = session.h2Streams.first(); h2Stream && session.waitingCount > 0;
       h2Stream = h2Stream->inSession.next) {
    if (h2Stream->head.empty()) continue;
    message_.resize(h2Stream->head.size);
    context_.pool.peek(h2Stream->head, message_);
    Chain head = std::exchange(h2Stream->head, {});
    if (!start(session, *h2Stream, message_.size())) return void(h2Stream->head = head);
    writer_.unpark(session, head, nullptr, head.size);
    session.waitingCount--;
  }
}

// From `message_`. False if the request has to wait.
bool Http2Reader::start(Http2Session& session, Http2Stream& h2Stream, size_t headBytes) {
  Connection& connection = *session.connection;
  http::Head head = requests_.newHead();
  if (const int status = http::parseHead(Bytes(message_).substr(0, headBytes), context_.limits.headerBytes, head)) {
    refuse(session, h2Stream, status, head.method);
    return true;
  }
  head.http2 = true;
  const Requests::Plan plan = requests_.planFor(head, connection, nullptr);
  if (plan.admission.verdict == Verdict::kWait) {
    connections_.defer(connection);
    return false;
  }
  session.served = true;
  Stream stream = streamFor(session, h2Stream, head.method == "HEAD");
  if (plan.admission.verdict == Verdict::kRefuse) {
    plan.fixed ? replies_.answer(stream, *plan.fixed) : replies_.answer(stream, plan.status);
    return true;
  }

  Stream& kept = *requests_.keep(stream);
  h2Stream.job = kept.job;
  h2Stream.job->ordered = false;
  const size_t versionAt = head.target.data() + head.target.size() - message_.data() + Bytes(" HTTP/").size();
  Bytes("2.0").copy(&message_[versionAt], 3);
  const bool whole =
      h2Stream.received && h2Stream.input.empty() && h2Stream.trailersIn.empty() && h2Stream.fault == Fault::kNone;
  if (!h2Stream.received && requests_.continues(head)) writer_.sendContinue(session, h2Stream);
  requests_.submit(kept, plan, head, message_, whole);
  return true;
}

void Http2Reader::refuse(Http2Session& session, Http2Stream& h2Stream, int status, Bytes method) {
  Stream stream = streamFor(session, h2Stream, method == "HEAD");
  replies_.answer(stream, status);
}

Stream Http2Reader::streamFor(Http2Session& session, Http2Stream& h2Stream, bool headOnly) {
  return {.framing = &writer_,
          .connection = session.connection,
          .arrivedAt = context_.now,
          .framingState = &h2Stream,
          .headOnly = headOnly};
}

void Http2Reader::failBody(Http2Session& session, Http2Stream& h2Stream, Fault fault) {
  h2Stream.fault = fault;
  writer_.unpark(session, h2Stream.input, nullptr, h2Stream.input.size);
  passBody(session, h2Stream);
}

void Http2Reader::passBody(Http2Session& session, Http2Stream& h2Stream) {
  if (!h2Stream.reader || h2Stream.reset ||
      (h2Stream.input.empty() && !h2Stream.received && h2Stream.fault == Fault::kNone))
    return;
  // A request that has been forwarded since is read no further.
  if (std::exchange(h2Stream.reader, nullptr) != h2Stream.job->worker) return;
  char* piece = reinterpret_cast<char*>(piece_.data());
  const size_t size = std::min<size_t>(h2Stream.input.size, piece_.size());
  writer_.unpark(session, h2Stream.input, piece, size);
  if (!h2Stream.received && size > 0) {
    h2::lib.session_consume_stream(session.get(), h2Stream.number, size);
    connections_.markDirty(*session.connection);
  }
  const bool last = h2Stream.fault != Fault::kNone || (h2Stream.received && h2Stream.input.empty());
  if (last) requests_.passTrailers(Stream::of(*h2Stream.job), h2Stream.trailersIn);
  requests_.passBody(Stream::of(*h2Stream.job), {piece, size}, last, h2Stream.fault);
}

}  // namespace pentaloop
