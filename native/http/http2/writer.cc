#include "http/http2/writer.h"

#include <charconv>

#include "codec/http_syntax.h"
#include "http/http2/reader.h"

namespace pentaloop {
namespace {

// RFC 9113, 8.1: once the reply is whole, a reset stops a body that nobody wants. But some clients, such as curl 7,
// lose a reply that the reset follows closely. So the body is read and dropped for this long first.
constexpr Micros kDiscardFor = kSecond;

h2::nv fieldOf(Bytes name, Bytes value, uint8_t flags = h2::NV_FLAG_NO_COPY_NAME) {
  return {name.data(), value.data(), name.size(), value.size(), flags};
}

Bytes digitsOf(uint64_t number, std::span<char> into) {
  return {into.data(), std::to_chars(into.data(), into.data() + into.size(), number).ptr};
}

void tellWaiter(const Lane& lane) {
  if (!lane.job || !lane.job->waiter || lane.output.size > Connections::kLowWaterBytes) return;
  std::exchange(lane.job->waiter, {})->tellDrained(lane.job->token, false);
}

}  // namespace

void Http2Writer::install(h2::session_callbacks* callbacks) {
  h2::lib.session_callbacks_set_on_frame_send_callback(
      callbacks, [](h2::session*, const h2::frame_hd* frame, void* user) {
        auto& session = *static_cast<Http2Session*>(user);
        const bool ends = frame->type <= h2::kHeaders && (frame->flags & h2::kEndStream);
        Lane* lane = ends || frame->type == h2::kReset ? session.laneOf(frame->stream_id) : nullptr;
        // For a request that was refused, or that the library has found malformed.
        if (frame->type == h2::kReset && !(lane && (lane->reset || lane->received))) session.expectStrayBody();
        if (!lane || !ends) return 0;
        lane->sent = true;
        // Clients reset a stream that they have no more use for, and send it a priority or two.
        session.idleFrames.earn(3);
        session.writer->review(session, *lane);
        return 0;
      });
  const h2::OnClose onClose = [](h2::session*, int32_t number, uint32_t, void* user) {
    auto& session = *static_cast<Http2Session*>(user);
    // The library does not report the end of a block that it has found malformed.
    if (number == session.blockNumber) session.blockAt = 0;
    if (Lane* lane = session.laneOf(number)) session.writer->onLaneClosed(session, *lane);
    return 0;
  };
  h2::lib.session_callbacks_set_on_stream_close_callback(callbacks, onClose);
}

Lane* Http2Writer::createLane(Http2Session& session, int32_t number) {
  if (session.openCount == Http2Session::kMaxStreams) return nullptr;
  // A stream that its client has reset counts for as long as its handler runs.
  Lane* lane = session.laneCount < 2 * Http2Session::kMaxStreams ? lanes_.create() : nullptr;
  if (!lane) return nullptr;
  lane->number = number;
  session.lanes.pushBack(*lane);
  session.laneCount++;
  session.openCount++;
  h2::lib.session_set_stream_user_data(session.get(), number, lane);
  return lane;
}

bool Http2Writer::park(Http2Session& session, Lane& lane, Chain& chain, Bytes bytes) {
  if (!context_.pool.append(chain, bytes)) {
    context_.counters.refusals.add();
    reset(session, lane, h2::kInternalError);
    return false;
  }
  session.connection->parkedBytes += bytes.size();
  return true;
}

void Http2Writer::unpark(Http2Session& session, Chain& chain, char* into, size_t count) {
  if (count == 0) return;
  session.connection->parkedBytes -= count;
  context_.pool.take(chain, into, count);
}

Lane* Http2Writer::liveLane(const Stream& stream) {
  Lane* lane = stream.connection->open() ? static_cast<Lane*>(stream.lane) : nullptr;
  return lane && !lane->closed && !lane->reset ? lane : nullptr;
}

void Http2Writer::addFields(Bytes lines) {
  while (!lines.empty()) {
    Bytes line = takeFront(lines, lines.find('\r'));
    takeFront(lines, 2);
    const Bytes name = takeFront(line, line.find(':'));
    takeFront(line, 1);
    // RFC 9113, 8.2.2: a peer must refuse a message that has one of HTTP/1's fields about the connection.
    const auto is = [&](Bytes lower) { return http::equalsLower(name, lower); };
    if (is("keep-alive") || is("upgrade") || is("proxy-connection") || is("te")) continue;
    // The library copies these, and writes the names in lower case.
    fields_.push_back(fieldOf(name, http::trimmed(line), 0));
  }
}

void Http2Writer::sendContinue(Http2Session& session, const Lane& lane) {
  const h2::nv status = fieldOf(":status", "100");
  h2::lib.submit_headers(session.get(), 0, lane.number, nullptr, &status, 1, nullptr);
}

void Http2Writer::sendInterim(Stream& stream, Bytes head) {
  const Lane* lane = liveLane(stream);
  if (!lane || !head.ends_with("\r\n\r\n")) return;
  head.remove_suffix(2);
  Bytes statusLine = takeLine(head);
  takeFront(statusLine, Bytes("HTTP/1.1 ").size());
  fields_.assign({fieldOf(":status", takeFront(statusLine, 3))});
  addFields(head);
  h2::lib.submit_headers(sessionOf(stream).get(), 0, lane->number, nullptr, fields_.data(), fields_.size(), nullptr);
  connections_.markDirty(*stream.connection);
}

void Http2Writer::sendHead(Stream& stream, http::ReplyHead head, Bytes headers) {
  Lane* lane = liveLane(stream);
  if (!lane) return;
  std::array<char, 20> status;
  std::array<char, 20> length;
  const bool sized = head.delimiting == http::Delimiting::kLength;
  fields_.assign({fieldOf(":status", digitsOf(head.status, status))});
  if (!head.dated) fields_.push_back(fieldOf("date", date_.date()));
  if (const Bytes type = http::contentTypeOf(head.type); !type.empty()) {
    fields_.push_back(fieldOf("content-type", type, h2::NV_FLAG_NO_COPY_NAME | h2::NV_FLAG_NO_COPY_VALUE));
  }
  if (sized) fields_.push_back(fieldOf("content-length", digitsOf(head.length, length)));
  // RFC 9113, 8.3.2: there is no place for a phrase.
  if (stream.phrased) takeLine(headers);
  addFields(headers);

  const h2::data_provider body{
      lane, [](h2::session*, int32_t, char* into, size_t size, uint32_t* flags, void** source, void* user) {
        auto& session = *static_cast<Http2Session*>(user);
        return session.writer->readOutput(session, *static_cast<Lane*>(*source), {into, size}, *flags);
      }};
  lane->movedAt = context_.now;
  lane->written = stream.bodyless || (sized && head.length == 0);
  Http2Session& session = sessionOf(stream);
  if (h2::lib.submit_response(session.get(), lane->number, fields_.data(), fields_.size(),
                              lane->written ? nullptr : &body) != 0) {
    reset(session, *lane, h2::kInternalError);
  }
  if (!stream.job) review(session, *lane);
  connections_.markDirty(*stream.connection);
}

void Http2Writer::sendBody(Stream& stream, Bytes bytes, bool last) {
  Lane* lane = liveLane(stream);
  if (!lane || lane->written) return;
  if (lane->output.empty()) lane->movedAt = context_.now;
  if (!park(sessionOf(stream), *lane, lane->output, bytes)) return;
  lane->written = last;
  onOutput(sessionOf(stream), *lane);
}

void Http2Writer::sendFile(Stream& stream, FileSegment segment) {
  Lane* lane = liveLane(stream);
  if (!lane || lane->written) return;
  if (lane->output.empty()) lane->movedAt = context_.now;
  const uint32_t size = segment.size;
  if (!context_.pool.append(lane->output, std::move(segment))) return cutShort(stream);
  stream.connection->parkedBytes += size;
  onOutput(sessionOf(stream), *lane);
}

void Http2Writer::sendTrailers(Stream& stream, Bytes trailers) {
  if (Lane* lane = liveLane(stream)) lane->trailersOut = trailers;
  sendBody(stream, {}, true);
}

void Http2Writer::onOutput(Http2Session& session, Lane& lane) {
  if (std::exchange(lane.suspended, false)) h2::lib.session_resume_data(session.get(), lane.number);
  connections_.markDirty(*session.connection);
}

ssize_t Http2Writer::readOutput(Http2Session& session, Lane& lane, std::span<char> into, uint32_t& flags) {
  lane.suspended = lane.reset || (lane.output.empty() && !lane.written);
  if (lane.suspended) return h2::ERR_DEFERRED;
  const ssize_t count = context_.pool.peek(lane.output, into);
  // Its file has been truncated.
  if (count < 0) return h2::ERR_TEMPORAL_CALLBACK_FAILURE;
  unpark(session, lane.output, nullptr, count);
  lane.movedAt = session.dataSentAt = context_.now;
  session.updatesDue += 2;
  // The peer may send a ping, to time its windows by.
  session.idleFrames.earn(1);
  tellWaiter(lane);
  if (!lane.written || !lane.output.empty()) return count;

  flags |= h2::DATA_FLAG_EOF;
  fields_.clear();
  addFields(lane.trailersOut);
  if (fields_.empty()) return count;
  flags |= h2::DATA_FLAG_NO_END_STREAM;
  const int result = h2::lib.submit_trailer(session.get(), lane.number, fields_.data(), fields_.size());
  return result == 0 ? count : h2::ERR_TEMPORAL_CALLBACK_FAILURE;
}

void Http2Writer::awaitDrain(Stream& stream) {
  if (const Lane* lane = liveLane(stream)) tellWaiter(*lane);
}

void Http2Writer::cutShort(Stream& stream) {
  if (Lane* lane = liveLane(stream)) reset(sessionOf(stream), *lane, h2::kInternalError);
}

void Http2Writer::wantBody(Stream& stream) {
  Lane& lane = *static_cast<Lane*>(stream.lane);
  lane.reader = stream.job->worker;
  lane.askedAt = context_.now;
  sessionOf(stream).reader->passBody(sessionOf(stream), lane);
}

// The lane is closed once the frame has been sent, which may take long. Its memory is free at once.
void Http2Writer::reset(Http2Session& session, Lane& lane, h2::ErrorCode code) {
  if (std::exchange(lane.reset, true)) return;
  dropChains(session, lane);
  if (!lane.received) session.expectStrayBody();
  if (!lane.closed) h2::lib.submit_rst_stream(session.get(), 0, lane.number, code);
  connections_.markDirty(*session.connection);
}

void Http2Writer::pump(Http2Session& session) {
  Connection& connection = *session.connection;
  while (connection.open() && connection.output.size <= 2 * Connections::kLowWaterBytes) {
    const char* frames = nullptr;
    const ssize_t count = h2::lib.session_mem_send(session.get(), &frames);
    if (count < 0) connections_.drop(connection, -ENOMEM);
    if (count <= 0) return;
    connections_.write(connection, {frames, static_cast<size_t>(count)});
  }
}

void Http2Writer::onLaneClosed(Http2Session& session, Lane& lane) {
  lane.closed = true;
  session.openCount--;
  // Its handler may still be reading a body that has all arrived.
  if (!lane.job || (lane.sent && lane.received && !lane.reset)) return review(session, lane);
  dropChains(session, lane);
  Stream& stream = Stream::of(*lane.job);
  stream.begun = stream.ended = true;
  jobs_.abort(*lane.job);
}

void Http2Writer::onReleased(Stream& stream) {
  Connection& connection = *stream.connection;
  Lane* lane = static_cast<Lane*>(stream.lane);
  jobs_.destroy(*stream.job);
  if (!lane) return connections_.onJobGone(connection);
  lane->job = nullptr;
  lane->reader = nullptr;
  review(*connection.http2, *lane);
}

// After anything that brings a lane nearer its end.
void Http2Writer::review(Http2Session& session, Lane& lane) {
  if (lane.job) return;
  if (lane.closed) return destroy(session, lane);
  discard(session, lane, lane.input.size);
  unpark(session, lane.input, nullptr, lane.input.size);
  // curl 7.88 reads no window update once it has the whole reply, and would wait for one for ever.
  if (!lane.received && !lane.reset && session.connection->open() && !std::exchange(lane.unbounded, true)) {
    h2::lib.session_set_local_window_size(session.get(), 0, lane.number, Http2Session::kWideOpenBytes);
  }
  if (!lane.sent || lane.received || lane.stopAt != kNever || !session.connection->open()) return;
  lane.stopAt = context_.now + kDiscardFor;
  connections_.arm(*session.connection, lane.stopAt);
}

void Http2Writer::discard(Http2Session& session, const Lane& lane, size_t count) {
  if (count == 0 || lane.received || lane.reset || !session.connection->open()) return;
  h2::lib.session_consume_stream(session.get(), lane.number, count);
  connections_.markDirty(*session.connection);
}

void Http2Writer::dropChains(Http2Session& session, Lane& lane) {
  if (!lane.head.empty()) session.waitingCount--;
  for (Chain* chain : {&lane.head, &lane.input, &lane.output}) unpark(session, *chain, nullptr, chain->size);
}

void Http2Writer::destroy(Http2Session& session, Lane& lane) {
  dropChains(session, lane);
  session.reader->forget(lane);
  session.lanes.remove(lane);
  lanes_.destroy(lane);
  session.idleAt = context_.now;
  // Its end may be what a farewell waits for.
  if (--session.laneCount == 0 && session.connection->open()) connections_.markDirty(*session.connection);
}

void Http2Writer::abandon(Http2Session& session) {
  session.forEachLane([&](Lane& lane) {
    Job* job = lane.job;
    destroy(session, lane);
    if (!job) return;
    Stream::of(*job).lane = nullptr;
    jobs_.abort(*job);
  });
}

}  // namespace pentaloop
