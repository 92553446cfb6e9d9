// What a loop and a worker say to each other. This is the one definition: lib/bridge/layout.ts reads the
// numbers from the addon.
#pragma once

#include <atomic>
#include <cstdint>

#include "memory/bytes.h"
#include "memory/table.h"

namespace pentaloop {

// A job is claimed before it runs, and ends with a record that has the Done flag, or with Forward.
// `id` is the job's, unless it says otherwise.
// clang-format off
#define PENTALOOP_KINDS(X)                                                                                         \
  /* To a worker: jobs. */                                                                                         \
  X(Request)  /* a: method bytes, b: target bytes, c: head bytes. Peer, head, and the body if it has Last. */       \
              /* The head ends with any client certificate, in hex, and LF. */                                      \
  X(Open)     /* a, b: the connection's id, as in the next three. Peer; with TLS, certificate, LF, protocol. */     \
  X(Message)  /* Peer, then a message; without Last, a piece of one. */                                             \
  X(End)      /* Peer. */                                                                                           \
  X(Close)    /* c: a Fault, or -errno. Peer, if the connection is stateless. */                                    \
  X(Task)     /* b: 1 for a call. The payload and c of a Forward or Call. */                                                  \
  /* To a worker: notices. */                                                                                      \
  X(Data)     /* A piece of the body, after Want. Last ends it; a: a Fault. */                                      \
  X(Abort)    /* a: 1 if the client has gone, 0 if it may have. */                                                  \
  X(Drain)    /* a: the token of a record with WantDrain. b: 1 if the connection has closed. No id. */              \
  X(Retire)   /* Nothing more will come. */                                                                         \
  /* Both ways. */                                                                                                 \
  X(Part)     /* Bytes that go before those of the next Task, Forward, Call, Result or Frame. */                    \
  X(Result)   /* A call's result, with c. To the caller, without id, a: its token, b: a Fault. */                           \
  /* To the loop. */                                                                                               \
  X(Reply)    /* a: status + (BodyType << 16), b: header bytes; c, d: the length, with Sized. Headers, body. */     \
  X(Write)    /* More of a reply. a: a token, with WantDrain. */                                                    \
  X(File)     /* Like Write. b: one of the channel's files; c, d: the offset. The size, in 32 bits. */             \
  X(Keep)     /* b: a file that has been passed. A Drain with the token a says if it has come. No id. */          \
  X(Forget)   /* b: a file that no later record names. No id. */                                                   \
  X(Want)     /* Asks for one Data. */                                                                              \
  X(Finish)   /* Only its flags. */                                                                                 \
  X(Send)     /* id: a connection. Like Write; Last ends the connection and Fail resets it. */                      \
  X(Pause)    /* id: a connection. a: 1 stops reading, 0 resumes. */                                                \
  X(Frame)    /* Like Send, for a WebSocket: a message; or with Last, a close with the code b and a reason. */     \
              /* c, d: the Position on the bus that it follows, as in the next. */                                 \
  X(Subscribe) /* id: a connection. a: 1 subscribes to the topic in the payload, 0 unsubscribes. */                \
  X(Switch)   /* Accepts an Upgrade. a: a token, which comes back as the c of Open. The headers of the 101. */     \
  X(Forward)  /* a: the stage that takes the job over. */                                                           \
  X(Call)     /* id: the job it serves, if any. a: the stage, b: a token. */

#define PENTALOOP_FLAGS(X)                                                                                         \
  X(Last, 8)       /* the end of a body, a message or a reply */                                                    \
  X(Done, 9)       /* the worker gives the job up */                                                                \
  X(WantDrain, 10) /* asks for Drain once most of the output so far is sent */                                      \
  X(Fail, 11)      /* the reply cannot be completed */                                                              \
  X(Hangup, 12)    /* close the connection after this reply */                                                      \
  X(Sized, 13)     /* the reply's length is stated, not taken from this record */                                   \
  X(Dated, 14)     /* the reply's headers include Date */                                                           \
  X(Ascii, 15)     /* the request's body, or a text message, is ASCII */                                            \
  X(Upgrade, 24)   /* the request asks for a WebSocket */                                                          \
  X(Get, 26)       /* the request's method is GET */                                                               \
  X(Bare, 27)      /* the request's target is a path without a query */                                            \
  X(Text, 25)      /* a WebSocket message is text. Its End has the close code as c, and the reason */              \
  X(Partial, 16)   /* the worker holds an incomplete message */

#define PENTALOOP_FAULTS(X) \
  X(None) X(ClientGone) X(BadBody) X(BodyTooLarge) X(BodyTimeout) X(BadFrame) X(FrameTooLarge) X(Overloaded) \
  X(WorkerDied)

#define PENTALOOP_CLAIMS(X)                                                                                        \
  X(None)    /* a notice */                                                                                         \
  X(Queued)  /* whoever changes this first, by compare-and-swap, has the job */                                     \
  X(Started) /* by the worker */                                                                                    \
  X(Held)    /* the loop is deciding about this job and those behind it; the worker tries again */                  \
  X(Revoked) /* the worker skips it */
// clang-format on

#define PENTALOOP_ENUMERATOR(name) k##name,
#define PENTALOOP_BIT(name, bit) k##name = 1U << (bit),
enum class Kind : uint8_t { PENTALOOP_KINDS(PENTALOOP_ENUMERATOR) };
enum Flag : uint32_t { PENTALOOP_FLAGS(PENTALOOP_BIT) };
enum class Fault : uint8_t { PENTALOOP_FAULTS(PENTALOOP_ENUMERATOR) };
enum class Claim : uint32_t { PENTALOOP_CLAIMS(PENTALOOP_ENUMERATOR) };

inline constexpr uint32_t kRingBytes = 1024 * 1024;
inline constexpr uint32_t kMaxPayloadBytes = 256 * 1024;

// The start of every record. Its payload follows.
struct Record {
  uint32_t size = 0;  // with the payload
  uint32_t type = 0;  // a Kind in the low byte, and flags
  Id id;
  uint32_t a = 0;
  uint32_t b = 0;
  uint32_t c = 0;
  uint32_t d = 0;  // to a worker: the Claim

  static Record of(Kind kind, Id id = {}, uint32_t a = 0, uint32_t b = 0, uint32_t c = 0) {
    return {0, static_cast<uint32_t>(kind), id, a, b, c, 0};
  }
  Record& with(Flag flag, bool on = true) {
    if (on) type |= flag;
    return *this;
  }

  Kind kind() const { return static_cast<Kind>(type & 0xff); }
  bool has(Flag flag) const { return (type & flag) != 0; }
  bool isJob() const { return kind() <= Kind::kTask; }
  bool isForConnection() const { return kind() >= Kind::kSend && kind() <= Kind::kSubscribe; }

  // These are for a record that lies in a ring, whose claim the other side may be trying just now.
  Record withoutClaim() const { return {size, type, id, a, b, c, 0}; }
  Bytes payload() const { return {reinterpret_cast<const char*>(this + 1), size - sizeof(Record)}; }
  std::atomic<Claim>& claim() { return *reinterpret_cast<std::atomic<Claim>*>(&d); }
};

}  // namespace pentaloop
