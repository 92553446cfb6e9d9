#include "http/http2/http2.h"

namespace pentaloop {
namespace {

using Farewell = Http2Session::Farewell;

// How long a client has to acknowledge that no new stream is wanted.
constexpr Micros kFarewellWithin = kSecond;

h2::mem allocatorOver(Recycler& recycler) {
  return {
      &recycler, [](size_t size, void* self) { return static_cast<Recycler*>(self)->allocate(size); },
      [](void* bytes, void* self) { static_cast<Recycler*>(self)->release(bytes); },
      [](size_t count, size_t size, void* self) { return static_cast<Recycler*>(self)->allocateZeroed(count, size); },
      [](void* bytes, size_t size, void* self) { return static_cast<Recycler*>(self)->reallocate(bytes, size); }};
}

}  // namespace

Http2::Http2(Context& context, Connections& connections, Jobs& jobs, Requests& requests, Replies& replies)
    : context_(context),
      connections_(connections),
      jobs_(jobs),
      replies_(replies),
      writer_(context, connections, jobs),
      reader_(context, connections, requests, replies, writer_),
      sessions_(context.limits.connections) {
  h2::session_callbacks* callbacks = nullptr;
  h2::option* options = nullptr;
  const int failed = h2::lib.session_callbacks_new(&callbacks) | h2::lib.option_new(&options);
  callbacks_.reset(callbacks);
  options_.reset(options);
  if (failed) throw std::bad_alloc();
  Http2Reader::install(callbacks);
  Http2Writer::install(callbacks);
  h2::lib.option_set_no_auto_window_update(options, 1);
  h2::lib.option_set_no_closed_streams(options, 1);
  // The library allows 33 resets a second, however many requests succeed beside them. `idleFrames` weighs the two.
  if (const auto limitResets = h2::lib.option_set_stream_reset_rate_limit) limitResets(options, UINT32_MAX, UINT32_MAX);
  // No less than a worker can send, however many fields that is.
  h2::lib.option_set_max_send_header_block_length(options, 4 * size_t{kMaxPayloadBytes});
}

void Http2::onOpen(Connection& connection) {
  h2::session* library = nullptr;
  Http2Session* session = sessions_.create();
  h2::mem allocator = allocatorOver(recycler_);
  if (!session || h2::lib.session_server_new3(&library, callbacks_.get(), session, options_.get(), &allocator) != 0) {
    if (session) sessions_.destroy(*session);
    return connections_.drop(connection, -ENOMEM);
  }
  connection.protocol = this;
  connection.http2 = session;
  session->library.reset(library);
  session->connection = &connection;
  session->reader = &reader_;
  session->writer = &writer_;
  session->blockAt = session->idleAt = context_.now;

  sendSettings(*session);
  h2::lib.session_set_local_window_size(library, 0, 0, Http2Session::kWideOpenBytes);
  writer_.pump(*session);
}

// The library ends the whole connection for one stream past the limit that it has announced, where RFC 9113, 5.1.2 has
// only that stream refused. So it is given a limit that only a flood reaches, and the true one is put into its frame.
void Http2::sendSettings(Http2Session& session) {
  constexpr uint32_t kFloodOfStreams = Http2Session::kMaxStreams + Http2Session::kMostIdleFrames;
  const std::array<h2::settings_entry, 4> settings{{{h2::kMaxConcurrentStreams, kFloodOfStreams},
                                                    {h2::kInitialWindowSize, Http2Session::kStreamWindowBytes},
                                                    {h2::kMaxHeaderListSize, context_.limits.headerBytes},
                                                    {h2::kNoRfc7540Priorities, 1}}};
  // From 1.65 on the library has only the priorities of RFC 9218, and heeds them only after this last setting.
  const bool hasOldPriorities = h2::lib.minorVersion < 65;
  h2::lib.submit_settings(session.get(), 0, settings.data(), settings.size() - hasOldPriorities);
  const char* frame = nullptr;
  const ssize_t size = h2::lib.session_mem_send(session.get(), &frame);
  if (size <= 0) return connections_.drop(*session.connection, -ENOMEM);
  const std::array<uint8_t, 6> first{0, h2::kMaxConcurrentStreams, 0, 0, 0, Http2Session::kMaxStreams};
  std::string announced(frame, size);
  connections_.write(*session.connection, announced.replace(h2::kFrameHeadBytes, first.size(), bytesOf(first)));
}

void Http2::onInput(Connection& connection, Bytes& input) {
  const h2::ErrorCode error = reader_.read(*connection.http2, std::exchange(input, {}));
  if (error == h2::kNoError) return connections_.markDirty(connection);
  context_.counters.refusals.add();
  hangUp(*connection.http2, error);
}

// The frame is written by hand, as the library must not be used again after it has failed.
void Http2::hangUp(Http2Session& session, h2::ErrorCode code) {
  // Any stream may have been handled.
  const std::array<uint8_t, 17> goaway{0, 0, 8, h2::kGoaway, 0, 0, 0, 0, 0, 0x7f, 0xff, 0xff, 0xff, 0, 0, 0, code};
  if (session.farewell != Farewell::kSaid) connections_.write(*session.connection, bytesOf(goaway));
  connections_.end(*session.connection, true);
}

// Frames are made only here, when the socket has taken most of those before. So all that a turn has brought shares a
// write, and streams that start later are not behind much.
void Http2::onFlushed(Connection& connection) {
  Http2Session& session = *connection.http2;
  if (session.waitingCount > 0) reader_.retry(session);
  if (farewellDeadline(session) <= context_.now) {
    if (session.farewell == Farewell::kAnnounced) {
      session.farewell = Farewell::kSaid;
      h2::lib.submit_goaway(session.get(), 0, h2::lib.session_get_last_proc_stream_id(session.get()), h2::kNoError,
                            nullptr, 0);
    }
    announceFarewell(session);
  }
  connections_.arm(connection, farewellDeadline(session));
  writer_.pump(session);
  if (h2::lib.session_want_read(session.get()) || h2::lib.session_want_write(session.get())) return;
  // A handler may still be reading what has arrived. But open streams are left only by an error, which ends them all.
  bool failed = false;
  session.forEachStream([&](const Http2Stream& h2Stream) { failed |= !h2Stream.closed; });
  if (failed || session.streamCount == 0) connections_.end(connection, true);
}

// RFC 9113, 6.8: a first GOAWAY refuses nothing. The second, a round trip later, names the last stream.
void Http2::announceFarewell(Http2Session& session) {
  if (session.farewell != Farewell::kNone || !session.connection->open()) return;
  session.farewell = Farewell::kAnnounced;
  session.farewellAt = context_.now + kFarewellWithin;
  h2::lib.submit_shutdown_notice(session.get());
  // A ping would overtake it in the library's queue.
  writer_.pump(session);
  h2::lib.submit_ping(session.get(), 0, nullptr);
  connections_.markDirty(*session.connection);
}

Micros Http2::farewellDeadline(const Http2Session& session) const {
  if (session.farewell != Farewell::kNone) return session.farewell == Farewell::kSaid ? kNever : session.farewellAt;
  return connections_.idleEviction().farewellAt(session.served, session.idleAt);
}

void Http2::sendAllAway() {
  sessions_.forEach([this](Http2Session& session) { announceFarewell(session); });
}

Awaited Http2::awaits(const Connection& connection) const {
  return connection.http2->streamCount == 0 ? Awaited::kNextStream : Awaited::kNothing;
}

Micros Http2::handlerDeadline(const Http2Stream& h2Stream) const {
  return h2Stream.job && !h2Stream.reader && !h2Stream.reset ? replies_.handlerDeadline(Stream::of(*h2Stream.job))
                                                             : kNever;
}

Micros Http2::bodyDeadline(const Http2Stream& h2Stream) const {
  return h2Stream.reader && !h2Stream.reset && !h2Stream.closed
             ? deadlineAfter(h2Stream.askedAt, context_.timeouts.body)
             : kNever;
}

// A handler that has replied, and keeps a body without reading it, does not keep the stream for ever.
Micros Http2::unreadDeadline(const Http2Stream& h2Stream) const {
  if (!h2Stream.sent || h2Stream.reader || h2Stream.reset) return kNever;
  if (!h2Stream.job) return h2Stream.stopAt;
  if (!Stream::of(*h2Stream.job).ended) return kNever;
  return deadlineAfter(std::max(h2Stream.movedAt, h2Stream.job->startedAt), context_.timeouts.idle);
}

Micros Http2::windowDeadline(const Http2Session& session, const Http2Stream& h2Stream) const {
  // The library sends not even the end of a reply into a closed window.
  if (h2Stream.reset || h2Stream.closed || h2Stream.sent || (h2Stream.output.empty() && !h2Stream.written))
    return kNever;
  // One whose own window is open only waits for its turn, for as long as others move.
  const bool open = h2::lib.session_get_stream_remote_window_size(session.get(), h2Stream.number) > 0;
  return deadlineAfter(std::max(h2Stream.movedAt, open ? session.dataSentAt : 0), context_.timeouts.write);
}

Micros Http2::deadline(const Connection& connection) const {
  const Http2Session& session = *connection.http2;
  Micros deadline = farewellDeadline(session);
  if (session.blockAt != 0) deadline = std::min(deadline, deadlineAfter(session.blockAt, context_.timeouts.head));
  if (session.streamCount == 0 && session.farewell == Farewell::kNone) {
    deadline = std::min(deadline, deadlineAfter(session.idleAt, context_.timeouts.idle));
  }
  session.forEachStream([&](const Http2Stream& h2Stream) {
    deadline = std::min({deadline, handlerDeadline(h2Stream), bodyDeadline(h2Stream), unreadDeadline(h2Stream),
                         windowDeadline(session, h2Stream)});
  });
  return deadline;
}

// The others wait for the client, whose next step may depend on what it has yet to read.
Micros Http2::deadlineWhileBlocked(const Connection& connection) const {
  Micros deadline = kNever;
  connection.http2->forEachStream(
      [&](const Http2Stream& h2Stream) { deadline = std::min(deadline, handlerDeadline(h2Stream)); });
  return deadline;
}

void Http2::onTimeout(Connection& connection) {
  Http2Session& session = *connection.http2;
  session.forEachStream([&](Http2Stream& h2Stream) {
    if (handlerDeadline(h2Stream) > context_.now) return;
    replies_.onOverrun(Stream::of(*h2Stream.job));
    jobs_.abort(*h2Stream.job);
  });
  if (connection.blocked) return;
  // No other frame can come until a header block has ended.
  if (session.blockAt != 0 && deadlineAfter(session.blockAt, context_.timeouts.head) <= context_.now) {
    context_.counters.timeouts.add();
    return hangUp(session, h2::kCalmDown);
  }
  if (session.streamCount == 0) announceFarewell(session);
  session.forEachStream([&](Http2Stream& h2Stream) {
    if (unreadDeadline(h2Stream) <= context_.now) {
      writer_.reset(session, h2Stream, h2::kNoError);
      if (h2Stream.job) jobs_.abort(*h2Stream.job);
      return;
    }
    const bool stalled = windowDeadline(session, h2Stream) <= context_.now;
    if (!stalled && bodyDeadline(h2Stream) > context_.now) return;
    context_.counters.timeouts.add();
    stalled ? writer_.reset(session, h2Stream, h2::kCancel) : reader_.failBody(session, h2Stream, Fault::kBodyTimeout);
  });
  connections_.markDirty(connection);
}

void Http2::onClose(Connection& connection) {
  writer_.abandon(*connection.http2);
  sessions_.destroy(*std::exchange(connection.http2, nullptr));
}

}  // namespace pentaloop
