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

void tellWaiter(const Http2Stream& h2Stream) {
  Job* job = h2Stream.job;
  if (!job || h2Stream.output.size > Connections::kLowWaterBytes) return;
  if (job->waiter) std::exchange(job->waiter, {})->tellDrained(job->token, false);
  if (Stream::of(*job).sentByLoop) job->owner->onDrained(*job);
}

}  // namespace

void Http2Writer::install(h2::session_callbacks* callbacks) {
  h2::lib.session_callbacks_set_on_frame_send_callback(
      callbacks, [](h2::session*, const h2::frame_hd* frame, void* user) {
        auto& session = *static_cast<Http2Session*>(user);
        const bool ends = frame->type <= h2::kHeaders && (frame->flags & h2::kEndStream);
        Http2Stream* h2Stream = ends || frame->type == h2::kReset ? session.h2StreamOf(frame->stream_id) : nullptr;
        // For a request that was refused, or that the library has found malformed.
        if (frame->type == h2::kReset && !(h2Stream && (h2Stream->reset || h2Stream->received)))
          session.expectStrayBody();
        if (!h2Stream || !ends) return 0;
        h2Stream->sent = true;
        // Clients reset a stream that they have no more use for, and send it a priority or two.
        session.idleFrames.earn(3);
        session.writer->review(session, *h2Stream);
        return 0;
      });
  const h2::OnClose onClose = [](h2::session*, int32_t number, uint32_t, void* user) {
    auto& session = *static_cast<Http2Session*>(user);
    // The library does not report the end of a block that it has found malformed.
    if (number == session.blockNumber) session.blockAt = 0;
    if (Http2Stream* h2Stream = session.h2StreamOf(number)) session.writer->onStreamGone(session, *h2Stream);
    return 0;
  };
  h2::lib.session_callbacks_set_on_stream_close_callback(callbacks, onClose);
}

Http2Stream* Http2Writer::createStream(Http2Session& session, int32_t number) {
  if (session.openCount == Http2Session::kMaxStreams) return nullptr;
  // A stream that its client has reset counts for as long as its handler runs.
  Http2Stream* h2Stream = session.streamCount < 2 * Http2Session::kMaxStreams ? h2Streams_.create() : nullptr;
  if (!h2Stream) return nullptr;
  h2Stream->number = number;
  session.h2Streams.pushBack(*h2Stream);
  session.streamCount++;
  session.openCount++;
  h2::lib.session_set_stream_user_data(session.get(), number, h2Stream);
  return h2Stream;
}

bool Http2Writer::park(Http2Session& session, Http2Stream& h2Stream, Chain& chain, Bytes bytes) {
  if (!context_.pool.append(chain, bytes)) {
    context_.counters.refusals.add();
    reset(session, h2Stream, h2::kInternalError);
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

Http2Stream* Http2Writer::liveStream(const Stream& stream) {
  Http2Stream* h2Stream = stream.connection->open() ? static_cast<Http2Stream*>(stream.framingState) : nullptr;
  return h2Stream && !h2Stream->closed && !h2Stream->reset ? h2Stream : nullptr;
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

void Http2Writer::sendContinue(Http2Session& session, const Http2Stream& h2Stream) {
  const h2::nv status = fieldOf(":status", "100");
  h2::lib.submit_headers(session.get(), 0, h2Stream.number, nullptr, &status, 1, nullptr);
}

void Http2Writer::sendInterim(Stream& stream, Bytes head) {
  const Http2Stream* h2Stream = liveStream(stream);
  if (!h2Stream || !head.ends_with("\r\n\r\n")) return;
  head.remove_suffix(2);
  Bytes statusLine = takeLine(head);
  takeFront(statusLine, Bytes("HTTP/1.1 ").size());
  fields_.assign({fieldOf(":status", takeFront(statusLine, 3))});
  addFields(head);
  h2::lib.submit_headers(sessionOf(stream).get(), 0, h2Stream->number, nullptr, fields_.data(), fields_.size(),
                         nullptr);
  connections_.markDirty(*stream.connection);
}

void Http2Writer::sendHead(Stream& stream, http::ReplyHead head, Bytes headers) {
  Http2Stream* h2Stream = liveStream(stream);
  if (!h2Stream) return;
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
      h2Stream, [](h2::session*, int32_t, char* into, size_t size, uint32_t* flags, void** source, void* user) {
        auto& session = *static_cast<Http2Session*>(user);
        return session.writer->readOutput(session, *static_cast<Http2Stream*>(*source), {into, size}, *flags);
      }};
  h2Stream->movedAt = context_.now;
  h2Stream->written = stream.bodyless || (sized && head.length == 0);
  Http2Session& session = sessionOf(stream);
  if (h2::lib.submit_response(session.get(), h2Stream->number, fields_.data(), fields_.size(),
                              h2Stream->written ? nullptr : &body) != 0) {
    reset(session, *h2Stream, h2::kInternalError);
  }
  if (!stream.job) review(session, *h2Stream);
  connections_.markDirty(*stream.connection);
}

void Http2Writer::sendBody(Stream& stream, Bytes bytes, bool last) {
  Http2Stream* h2Stream = liveStream(stream);
  if (!h2Stream || h2Stream->written) return;
  if (h2Stream->output.empty()) h2Stream->movedAt = context_.now;
  if (!park(sessionOf(stream), *h2Stream, h2Stream->output, bytes)) return;
  h2Stream->written = last;
  onOutput(sessionOf(stream), *h2Stream);
}

void Http2Writer::sendFile(Stream& stream, FileSegment segment) {
  Http2Stream* h2Stream = liveStream(stream);
  if (!h2Stream || h2Stream->written) return;
  if (h2Stream->output.empty()) h2Stream->movedAt = context_.now;
  const uint32_t size = segment.size;
  if (!context_.pool.append(h2Stream->output, std::move(segment))) return cutShort(stream);
  stream.connection->parkedBytes += size;
  onOutput(sessionOf(stream), *h2Stream);
}

void Http2Writer::sendTrailers(Stream& stream, Bytes trailers) {
  if (Http2Stream* h2Stream = liveStream(stream)) h2Stream->trailersOut = trailers;
  sendBody(stream, {}, true);
}

void Http2Writer::onOutput(Http2Session& session, Http2Stream& h2Stream) {
  if (std::exchange(h2Stream.suspended, false)) h2::lib.session_resume_data(session.get(), h2Stream.number);
  connections_.markDirty(*session.connection);
}

ssize_t Http2Writer::readOutput(Http2Session& session, Http2Stream& h2Stream, std::span<char> into, uint32_t& flags) {
  h2Stream.suspended = h2Stream.reset || (h2Stream.output.empty() && !h2Stream.written);
  if (h2Stream.suspended) return h2::ERR_DEFERRED;
  const ssize_t count = context_.pool.peek(h2Stream.output, into);
  // Its file has been truncated.
  if (count < 0) return h2::ERR_TEMPORAL_CALLBACK_FAILURE;
  unpark(session, h2Stream.output, nullptr, count);
  h2Stream.movedAt = session.dataSentAt = context_.now;
  session.updatesDue += 2;
  // The peer may send a ping, to time its windows by.
  session.idleFrames.earn(1);
  tellWaiter(h2Stream);
  if (!h2Stream.written || !h2Stream.output.empty()) return count;

  flags |= h2::DATA_FLAG_EOF;
  fields_.clear();
  addFields(h2Stream.trailersOut);
  if (fields_.empty()) return count;
  flags |= h2::DATA_FLAG_NO_END_STREAM;
  const int result = h2::lib.submit_trailer(session.get(), h2Stream.number, fields_.data(), fields_.size());
  return result == 0 ? count : h2::ERR_TEMPORAL_CALLBACK_FAILURE;
}

void Http2Writer::awaitDrain(Stream& stream) {
  if (const Http2Stream* h2Stream = liveStream(stream)) tellWaiter(*h2Stream);
}

void Http2Writer::cutShort(Stream& stream) {
  if (Http2Stream* h2Stream = liveStream(stream)) reset(sessionOf(stream), *h2Stream, h2::kInternalError);
}

void Http2Writer::wantBody(Stream& stream) {
  Http2Stream& h2Stream = *static_cast<Http2Stream*>(stream.framingState);
  h2Stream.reader = stream.job->worker;
  h2Stream.askedAt = context_.now;
  sessionOf(stream).reader->passBody(sessionOf(stream), h2Stream);
}

// The stream is closed once the frame has been sent, which may take long. Its memory is free at once.
void Http2Writer::reset(Http2Session& session, Http2Stream& h2Stream, h2::ErrorCode code) {
  if (std::exchange(h2Stream.reset, true)) return;
  dropChains(session, h2Stream);
  if (!h2Stream.received) session.expectStrayBody();
  if (!h2Stream.closed) h2::lib.submit_rst_stream(session.get(), 0, h2Stream.number, code);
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

void Http2Writer::onStreamGone(Http2Session& session, Http2Stream& h2Stream) {
  h2Stream.closed = true;
  session.openCount--;
  // Its handler may still be reading a body that has all arrived.
  if (!h2Stream.job || (h2Stream.sent && h2Stream.received && !h2Stream.reset)) return review(session, h2Stream);
  dropChains(session, h2Stream);
  Stream& stream = Stream::of(*h2Stream.job);
  stream.begun = stream.ended = true;
  jobs_.abort(*h2Stream.job);
}

void Http2Writer::onReleased(Stream& stream) {
  Connection& connection = *stream.connection;
  Http2Stream* h2Stream = static_cast<Http2Stream*>(stream.framingState);
  jobs_.destroy(*stream.job);
  if (!h2Stream) return connections_.onJobGone(connection);
  h2Stream->job = nullptr;
  h2Stream->reader = nullptr;
  review(*connection.http2, *h2Stream);
}

// After anything that brings a stream nearer its end.
void Http2Writer::review(Http2Session& session, Http2Stream& h2Stream) {
  if (h2Stream.job) return;
  if (h2Stream.closed) return destroy(session, h2Stream);
  discard(session, h2Stream, h2Stream.input.size);
  unpark(session, h2Stream.input, nullptr, h2Stream.input.size);
  // curl 7.88 reads no window update once it has the whole reply, and would wait for one for ever.
  if (!h2Stream.received && !h2Stream.reset && session.connection->open() && !std::exchange(h2Stream.unbounded, true)) {
    h2::lib.session_set_local_window_size(session.get(), 0, h2Stream.number, Http2Session::kWideOpenBytes);
  }
  if (!h2Stream.sent || h2Stream.received || h2Stream.stopAt != kNever || !session.connection->open()) return;
  h2Stream.stopAt = context_.now + kDiscardFor;
  connections_.arm(*session.connection, h2Stream.stopAt);
}

void Http2Writer::discard(Http2Session& session, const Http2Stream& h2Stream, size_t count) {
  if (count == 0 || h2Stream.received || h2Stream.reset || !session.connection->open()) return;
  h2::lib.session_consume_stream(session.get(), h2Stream.number, count);
  connections_.markDirty(*session.connection);
}

void Http2Writer::dropChains(Http2Session& session, Http2Stream& h2Stream) {
  if (!h2Stream.head.empty()) session.waitingCount--;
  for (Chain* chain : {&h2Stream.head, &h2Stream.input, &h2Stream.output})
    unpark(session, *chain, nullptr, chain->size);
}

void Http2Writer::destroy(Http2Session& session, Http2Stream& h2Stream) {
  dropChains(session, h2Stream);
  session.reader->forget(h2Stream);
  session.h2Streams.remove(h2Stream);
  h2Streams_.destroy(h2Stream);
  session.idleAt = context_.now;
  // Its end may be what a farewell waits for.
  if (--session.streamCount == 0 && session.connection->open()) connections_.markDirty(*session.connection);
}

void Http2Writer::abandon(Http2Session& session) {
  session.forEachStream([&](Http2Stream& h2Stream) {
    Job* job = h2Stream.job;
    destroy(session, h2Stream);
    if (!job) return;
    Stream::of(*job).framingState = nullptr;
    jobs_.abort(*job);
  });
}

}  // namespace pentaloop
