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
        if (Lane* lane = sessionFor(user).laneOf(number))
          sessionFor(user).reader->onData(sessionFor(user), *lane, {data, size});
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
  if (session.laneOf(frame.stream_id)) return true;
  if (!writer_.createLane(session, frame.stream_id)) {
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

bool Http2Reader::onBlockEnd(Http2Session& session, Lane& lane) {
  const Http2Session::Block& block = session.block;
  const bool isTrailers = std::exchange(lane.hasHead, true);
  if (block.sizeBytes > context_.limits.headerBytes) {
    isTrailers ? failBody(session, lane, Fault::kBadBody) : refuse(session, lane, 431, block.method);
    return session.idleFrames.spend(kOversizedCost, refillTime(session));
  }
  session.idleFrames.earn(1);
  if (isTrailers) {
    lane.trailersIn = block.lines;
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
  latest_ = &lane;
  return true;
}

bool Http2Reader::onFrame(Http2Session& session, const h2::frame_hd& frame) {
  session.blockAt = 0;
  // The client has seen the notice, so all that it sent before is here.
  if (frame.type == h2::kPing && (frame.flags & h2::kAck)) session.farewellAt = context_.now;
  Lane* lane = frame.type <= h2::kHeaders ? session.laneOf(frame.stream_id) : nullptr;
  if (!lane || lane->reset) return true;
  lane->received = (frame.flags & h2::kEndStream) != 0;
  if (frame.type == h2::kHeaders && !onBlockEnd(session, *lane)) return false;
  if (lane != latest_) {
    passBody(session, *lane);
  } else if (lane->received) {
    startLatest(session);
  }
  return true;
}

void Http2Reader::onData(Http2Session& session, Lane& lane, Bytes data) {
  lane.bodyBytes += data.size();
  if (lane.bodyBytes > context_.limits.bodyBytes && lane.fault == Fault::kNone) {
    if (&lane == latest_) startLatest(session);
    if (lane.job) context_.counters.refusals.add();
    failBody(session, lane, Fault::kBodyTooLarge);
  }
  if (&lane == latest_) return void(message_.append(data));
  if (lane.fault != Fault::kNone || lane.reset) return;
  if (!lane.job && lane.head.empty()) return writer_.discard(session, lane, data.size());
  writer_.park(session, lane, lane.input, data);
}

void Http2Reader::startLatest(Http2Session& session) {
  Lane* lane = std::exchange(latest_, nullptr);
  if (!lane) return;
  const Bytes body = Bytes(message_).substr(latestHeadBytes_);
  const bool goesWhole = lane->received && session.waitingCount == 0;
  if (!goesWhole && !writer_.park(session, *lane, lane->input, body)) return;
  if (!goesWhole) message_.resize(latestHeadBytes_);
  if (session.waitingCount == 0 && start(session, *lane, latestHeadBytes_)) return;

  if (goesWhole && !writer_.park(session, *lane, lane->input, body)) return;
  if (writer_.park(session, *lane, lane->head, Bytes(message_).substr(0, latestHeadBytes_))) session.waitingCount++;
}

void Http2Reader::retry(Http2Session& session) {
  for (Lane* lane = session.lanes.first(); lane && session.waitingCount > 0; lane = lane->inSession.next) {
    if (lane->head.empty()) continue;
    message_.resize(lane->head.size);
    context_.pool.peek(lane->head, message_);
    Chain head = std::exchange(lane->head, {});
    if (!start(session, *lane, message_.size())) return void(lane->head = head);
    writer_.unpark(session, head, nullptr, head.size);
    session.waitingCount--;
  }
}

// From `message_`. False if the request has to wait.
bool Http2Reader::start(Http2Session& session, Lane& lane, size_t headBytes) {
  Connection& connection = *session.connection;
  http::Head head = requests_.newHead();
  if (const int status = http::parseHead(Bytes(message_).substr(0, headBytes), context_.limits.headerBytes, head)) {
    refuse(session, lane, status, head.method);
    return true;
  }
  head.http2 = true;
  const Requests::Plan plan = requests_.judge(head, connection, nullptr);
  if (plan.admission.verdict == Verdict::kWait) {
    connections_.defer(connection);
    return false;
  }
  session.served = true;
  Stream stream = streamFor(session, lane, head.method == "HEAD");
  if (plan.admission.verdict == Verdict::kRefuse) {
    plan.fixed ? replies_.answer(stream, *plan.fixed) : replies_.answer(stream, plan.status);
    return true;
  }

  Stream& kept = *requests_.keep(stream);
  lane.job = kept.job;
  lane.job->ordered = false;
  const size_t versionAt = head.target.data() + head.target.size() - message_.data() + Bytes(" HTTP/").size();
  Bytes("2.0").copy(&message_[versionAt], 3);
  const bool whole = lane.received && lane.input.empty() && lane.trailersIn.empty() && lane.fault == Fault::kNone;
  if (!lane.received && requests_.continues(head)) writer_.sendContinue(session, lane);
  requests_.submit(kept, plan, head, message_, whole);
  return true;
}

void Http2Reader::refuse(Http2Session& session, Lane& lane, int status, Bytes method) {
  Stream stream = streamFor(session, lane, method == "HEAD");
  replies_.answer(stream, status);
}

Stream Http2Reader::streamFor(Http2Session& session, Lane& lane, bool headOnly) {
  return {.framing = &writer_,
          .connection = session.connection,
          .arrivedAt = context_.now,
          .lane = &lane,
          .headOnly = headOnly};
}

void Http2Reader::failBody(Http2Session& session, Lane& lane, Fault fault) {
  lane.fault = fault;
  writer_.unpark(session, lane.input, nullptr, lane.input.size);
  passBody(session, lane);
}

void Http2Reader::passBody(Http2Session& session, Lane& lane) {
  if (!lane.reader || lane.reset || (lane.input.empty() && !lane.received && lane.fault == Fault::kNone)) return;
  // A request that has been forwarded since is read no further.
  if (std::exchange(lane.reader, nullptr) != lane.job->worker) return;
  char* piece = reinterpret_cast<char*>(piece_.data());
  const size_t size = std::min<size_t>(lane.input.size, piece_.size());
  writer_.unpark(session, lane.input, piece, size);
  if (!lane.received && size > 0) {
    h2::lib.session_consume_stream(session.get(), lane.number, size);
    connections_.markDirty(*session.connection);
  }
  const bool last = lane.fault != Fault::kNone || (lane.received && lane.input.empty());
  if (last) requests_.passTrailers(Stream::of(*lane.job), lane.trailersIn);
  requests_.passBody(Stream::of(*lane.job), {piece, size}, last, lane.fault);
}

}  // namespace pentaloop
