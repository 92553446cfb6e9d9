// What the loop keeps of an HTTP/2 connection, beside nghttp2's own state.
#pragma once

#include <string>

#include "codec/nghttp2.h"
#include "http/stream.h"

namespace pentaloop {

class Http2Reader;
class Http2Writer;

// How much a peer may send of something that asks for no reply of use. It comes back with time.
template <int64_t kBurst, int64_t kPerSecond>
class Allowance {
 public:
  // False once it is used up.
  bool spend(int64_t amount, Micros now) {
    if (now - refilledAt_ >= kSecond) earn((now - std::exchange(refilledAt_, now)) / kSecond * kPerSecond);
    left_ -= amount;
    return left_ >= 0;
  }
  void earn(int64_t amount, int64_t most = kBurst) { left_ = std::max(left_, std::min(most, left_ + amount)); }

 private:
  int64_t left_ = kBurst;
  Micros refilledAt_ = 0;
};

// The HTTP/2 side of a Stream. It lasts until nghttp2 has closed it and its job, if it has one, has been released.
struct Http2Stream {
  Id id;
  int32_t number = 0;
  Job* job = nullptr;
  Links<Http2Stream> inSession;

  Chain head;    // of a request that waits for room
  Chain input;   // body that the handler has not asked for yet
  Chain output;  // body that the peer's window has no room for yet
  std::string trailersIn;
  std::string trailersOut;
  uint64_t bodyBytes = 0;
  Fault fault = Fault::kNone;      // of the request's body
  const Worker* reader = nullptr;  // has asked for more of it. Only to compare.
  Micros askedAt = 0;
  Micros movedAt = 0;      // its output
  Micros stopAt = kNever;  // a body that nobody wants

  bool hasHead = false;
  bool received = false;   // the whole request
  bool written = false;    // the whole reply is in `output`
  bool suspended = false;  // nghttp2 waits to be told of more output
  bool sent = false;
  bool reset = false;
  bool unbounded = false;  // the rest of its body is discarded, so its window is wide open
  bool closed = false;
};

struct Http2Session {
  static constexpr uint32_t kMaxStreams = 128;
  static constexpr uint32_t kMostIdleFrames = 1000;
  static constexpr int32_t kWideOpenBytes = 1 << 30;
  static constexpr uint32_t kStreamWindowBytes = 256 * 1024;

  // The header block that is being read.
  struct Block {
    std::string method;
    std::string path;
    std::string authority;
    std::string cookies;
    std::string lines;
    size_t sizeBytes = 0;
  };
  enum class Farewell : uint8_t { kNone, kAnnounced, kSaid };

  Id id;
  Connection* connection = nullptr;
  Http2Reader* reader = nullptr;
  Http2Writer* writer = nullptr;
  std::unique_ptr<h2::session, h2::Free> library;
  List<Http2Stream, &Http2Stream::inSession> h2Streams;
  uint32_t streamCount = 0;
  uint32_t openCount = 0;     // streams that are not `closed`
  uint32_t waitingCount = 0;  // streams with a `head`
  bool served = false;

  Block block;
  Micros blockAt = 0;  // when that began, or the connection if its first frame is yet to come; else 0
  int32_t blockNumber = 0;
  Micros idleAt = 0;
  Micros dataSentAt = 0;
  Farewell farewell = Farewell::kNone;
  Micros farewellAt = 0;

  Allowance<kMostIdleFrames, 100> idleFrames;     // all but HEADERS and DATA, and those when empty or refused
  Allowance<256 * 1024, 64 * 1024> skippedBytes;  // of frames that nghttp2 passes over in silence

  // A peer may answer each DATA frame with one for the stream and one for the connection, however far behind it is.
  uint64_t updatesDue = 0;

  // A stream has been reset, and a window's worth of its body may be on the way.
  void expectStrayBody() {
    constexpr int64_t kWindow = kStreamWindowBytes;
    skippedBytes.earn(kWindow + kWindow / 8, kMaxStreams * kWindow);
  }
  h2::session* get() const { return library.get(); }
  Http2Stream* h2StreamOf(int32_t number) const {
    return static_cast<Http2Stream*>(h2::lib.session_get_stream_user_data(get(), number));
  }
  template <typename Visit>
  void forEachStream(Visit visit) const {
    for (Http2Stream* next = h2Streams.first(); next;) visit(*std::exchange(next, next->inSession.next));
  }
};

}  // namespace pentaloop
