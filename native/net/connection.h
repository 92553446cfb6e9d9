#pragma once

#include "codec/chunked.h"
#include "codec/framing.h"
#include "codec/websocket.h"
#include "dispatch/job.h"
#include "net/tls_link.h"
#include "sys/address.h"
#include "sys/fd.h"

namespace pentaloop {

class Protocol;
struct Http2Session;

struct HttpState {
  enum class Body : uint8_t { kNone, kWaiting, kWanted, kDiscarded };

  Micros headAt = 0;       // when the incomplete head began; 0 between requests
  uint64_t bodyBytes = 0;  // to come; or, if chunked, so far
  http::ChunkedDecoder decoder{};
  uint32_t headBytes = 0;  // of the incomplete head
  Body body = Body::kNone;
  bool chunked = false;
  bool probed = false;         // the next reply's first byte has been sent
  bool finished : 1 = false;   // no further request is taken
  bool reading : 1 = false;    // its input is in the scratch buffer, so it only looks idle
  bool headWaits : 1 = false;  // for the replies to the requests before it
};

// Also a WebSocket's.
struct TcpState {
  TcpState() : cutter() {}

  JobQueue waiters;  // for a drain
  union {
    FrameCutter cutter;
    websocket::FrameReader reader;
  };
  uint32_t unhandledBytes = 0;
  bool opened : 1 = false;
  bool paused : 1 = false;
  bool finished : 1 = false;  // no further message is taken
  bool partial : 1 = false;   // the worker holds an incomplete message
  bool pinged : 1 = false;    // and nothing has come since
  bool owesFin : 1 = false;   // once the output has gone
  bool awaited : 1 = false;   // the peer waits for the close
};

// This is all the memory that an idle connection takes.
struct Connection : OrderGroup {
  enum class Phase : uint8_t {
    kOpen,
    kEnding,     // closes once its output is sent
    kLingering,  // has sent its FIN, and drops input: closing on unread bytes would reset what the peer has not read
    kDoomed,     // closes on its next turn
    kClosed,     // stays until its jobs have ended
  };
  enum class Queue : uint8_t { kNone, kReady, kDeferred };

  Connection() : http() {}

  // These fill the padding of the base.
  Phase phase = Phase::kOpen;
  Queue queue : 2 = Queue::kNone;
  // The poller reports edges, so these remember its hints.
  bool readable : 1 = true;
  bool writable : 1 = true;
  bool peerEnded : 1 = false;   // a FIN has come, perhaps behind unread bytes
  bool inputEnded : 1 = false;  // and all of those are read
  bool endReported : 1 = false;
  bool starved : 1 = false;  // the protocol can do nothing with `input` until more comes
  bool blocked : 1 = false;  // the last flush left output behind
  bool lingers : 1 = false;
  bool resets : 1 = false;     // if it closes before all is sent, even by the death of the process
  bool encrypted : 1 = false;  // its bytes pass through `tls`
  bool registered : 1 = false;
  bool counted : 1 = false;  // against the limit on connections

  Id id;
  sys::Fd fd;
  int16_t error = 0;         // a Fault, or -errno
  uint16_t timerBucket = 0;  // from 1; 0 for none
  Protocol* protocol = nullptr;
  std::unique_ptr<TlsLink> tls;

  Chain input;
  Chain output;
  uint32_t parkedBytes = 0;  // output that waits with its jobs, for its turn
  sys::Peer peer{};
  Micros readAt = 0;
  Micros wroteAt = 0;

  Links<Connection> inQueue;
  Links<Connection> inDirty;
  Links<Connection> inHolders;
  Links<Connection> inTimers;

  // `protocol` says which.
  union {
    HttpState http;
    Http2Session* http2;
    TcpState tcp;
  };

  bool open() const { return phase == Phase::kOpen; }
  bool hasUnsent() const { return !output.empty() || (encrypted && !tls->unsent.empty()); }
};

inline Connection& connectionOf(const Job& job) { return static_cast<Connection&>(*job.group); }

}  // namespace pentaloop
