// What a loop and a worker say to each other. This is the one definition: lib/bridge/layout.ts reads the
// numbers from the addon.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>

#include "memory/bytes.h"
#include "memory/table.h"

namespace pentaloop {

// A job is claimed before it runs, and ends with a record that has the Done flag, or with Forward.
// `id` is the job's, unless it says otherwise. Each line names its kind's struct of `fields`, then its payload.
// clang-format off
#define PENTALOOP_KINDS(X)                                                                                         \
  /* To a worker: jobs. */                                                                                         \
  X(Request)   /* Request. What http/request_text.h describes, with the body if it has Last. */                    \
  X(Open)      /* Event. Peer; with TLS, the certificate, LF and the protocol. */                                  \
  X(Message)   /* Event. Peer, then a message; without Last, a piece of one. */                                    \
  X(End)       /* Event. Peer, or a WebSocket's reason. */                                                         \
  X(Close)     /* Event. Peer, if the connection is stateless. */                                                  \
  X(Malformed) /* Event. As for Connected, then a head that the parser refuses. See Raw. */                        \
  X(Task)      /* Task. The payload of a Forward or Call. */                                                       \
  /* To a worker: notices. */                                                                                      \
  X(Data)      /* Data. A piece of the body, after Want. Last ends it. */                                          \
  X(Abort)     /* Toggle: on if the client has gone, off if it may have. */                                        \
  X(Drain)     /* Drain. No id. */                                                                                 \
  X(Retire)    /* Nothing more will come. */                                                                       \
  X(Kept)      /* Output. The call with that token has started, so a Cancel has not taken it back. No id. */       \
  X(Connected) /* Event. Peer, then a line each for the certificate and the description. No id. */                 \
  X(Disconnected) /* Event. After Watch. Last says that the client has sent its FIN. No id. */                     \
  /* Both ways. */                                                                                                 \
  X(Part)      /* Bytes that go before those of the next Task, Forward, Call, Result or Frame. */                  \
  X(Trailers)  /* Lines, or a part of them: a request's before its last Data, a reply's as its end. */              \
  X(Result)    /* Result. What a call returns. On its way to the caller it has no id. */                           \
  /* To the loop. */                                                                                               \
  X(Reply)     /* Reply. Headers, then body. */                                                                    \
  X(Interim)   /* A whole head with a 1xx status, as HTTP/1.1 has it. It goes before the Reply. */                 \
  X(Raw)       /* Output, with a status for its token. Bytes in place of a Reply, which Fail ends. HTTP/1 only. */ \
  X(Write)     /* Output. More of a reply. */                                                                      \
  X(Key)       /* Output. Plain text from the start of a compressed body, for `sticky`. It is not sent. */         \
  X(Offer)     /* More of a reply: as much of Channel::lent as the socket takes at once. */                        \
  X(File)      /* File. In place of a Reply: the loop finds and sends it. See http/files/file_request.cc. */       \
  X(Want)      /* Asks for one Data. */                                                                            \
  X(Finish)    /* Only its flags. */                                                                               \
  X(Switch)    /* Switch. Accepts an Upgrade, with the headers of the 101. */                                      \
  X(Forward)   /* Call, without a token. The stage takes the job over. */                                          \
  X(Call)      /* Call. id: the job that it serves, if any. */                                                     \
  X(Cancel)    /* Cancel. For a Call that had Cancellable. No id. */                                               \
  X(Refuse)    /* Gives the job up, as if its stage had been full. */                                              \
  /* To the loop, with a connection's id. */                                                                       \
  X(Send)      /* Output. Last ends the connection, and Fail resets it. */                                         \
  X(Pause)     /* Toggle: on stops reading. */                                                                     \
  X(Watch)     /* Asks for Disconnected. */                                                                        \
  X(Disconnect) /* Ends an HTTP connection, after the requests that have begun. */                                 \
  X(Frame)     /* Frame. A WebSocket's message; or with Last, a close and its reason. */                           \
  X(Subscribe) /* Subscribe. The topic. */

#define PENTALOOP_FLAGS(X)                                                                                         \
  X(Last, 8)       /* the end of a body, a message or a reply */                                                    \
  X(Done, 9)       /* the worker gives the job up */                                                                \
  X(WantDrain, 10) /* asks for Drain once most of the output so far is sent */                                      \
  X(Fail, 11)      /* the reply cannot be completed */                                                              \
  X(Hangup, 12)    /* close the connection after this reply */                                                      \
  X(Sized, 13)     /* the reply's length is stated, not taken from this record */                                   \
  X(Dated, 14)     /* the reply's headers include Date */                                                           \
  X(Phrased, 28)   /* the reply's headers begin with a status line, which has the app's own phrase */               \
  X(Ascii, 15)     /* the request's body, or a text message, is ASCII */                                            \
  X(Upgrade, 24)   /* the request asks for a WebSocket */                                                          \
  X(Get, 26)       /* the request's method is GET */                                                               \
  X(Bare, 27)      /* the request's target is a path without a query */                                            \
  X(GuardOnly, 29) /* the loop has the request's reply, and sends it if `before` lets the worker Finish */          \
  X(Text, 25)      /* a WebSocket message is text */                                                                \
  X(Deflated, 23)  /* a WebSocket message is compressed; with Switch, messages may be */                           \
  X(Cancellable, 17) /* a Cancel may follow this Call */                                                           \
  X(Started, 18)   /* a stage had begun the call that this Result fails */                                         \
  X(Starved, 19)   /* nothing waits in the stage that this Result or Kept comes from */                            \
  X(Lent, 20)      /* the body of this Reply or Write is not in the ring: see Channel::lent */                     \
  X(Partial, 16)   /* the worker holds an incomplete message; with Send, only the output ends */

#define PENTALOOP_FAULTS(X) \
  X(None) X(ClientGone) X(BadBody) X(BodyTooLarge) X(BodyTimeout) X(BadFrame) X(FrameTooLarge) X(Overloaded) \
  X(WorkerDied)

#define PENTALOOP_CANCELS(X)                                                                                       \
  X(Unstarted) /* refuses the call if no stage has begun it, and else answers Kept */                               \
  X(Signal)    /* its client may have gone */                                                                       \
  X(Abort)     /* its client has gone */

#define PENTALOOP_CLAIMS(X)                                                                                        \
  X(None)    /* a notice */                                                                                         \
  X(Queued)  /* whoever changes this first, by compare-and-swap, has the job */                                     \
  X(Started) /* by the worker */                                                                                    \
  X(Held)    /* the loop is deciding about this job and those behind it; the worker tries again */                  \
  X(TakenBack) /* the worker skips it */
// clang-format on

#define PENTALOOP_ENUMERATOR(name) k##name,
#define PENTALOOP_BIT(name, bit) k##name = 1U << (bit),
enum class Kind : uint8_t { PENTALOOP_KINDS(PENTALOOP_ENUMERATOR) };
enum Flag : uint32_t { PENTALOOP_FLAGS(PENTALOOP_BIT) };
enum class Fault : uint32_t { PENTALOOP_FAULTS(PENTALOOP_ENUMERATOR) };
enum class Cancel : uint32_t { PENTALOOP_CANCELS(PENTALOOP_ENUMERATOR) };
enum class Claim : uint32_t { PENTALOOP_CLAIMS(PENTALOOP_ENUMERATOR) };

inline constexpr uint32_t kRingBytes = 1024 * 1024;
inline constexpr uint32_t kMaxPayloadBytes = 256 * 1024;

// What follows a record's id. lib/bridge/inbound.ts and sender.ts use the same names, in the same order. A `token`
// is the worker's own, and comes back in the answer: in a Drain, if the record has WantDrain. A `parcel` describes a
// stage's payload, and only workers read it.
namespace fields {
// clang-format off
// `routes`: in the low bits its number in the registry; above, that in this version of the app's routes, or -1.
struct Request   { int32_t routes; uint32_t tableVersion, bodyAt; };
// `detail` is also a status in Malformed, and an error in Disconnected.
struct Event     { Id connection; int32_t detail = 0; };        // Open: a ticket; End: a close code; Close: an error
struct Task      { uint32_t unused = 0, isCall, parcel; };
struct Data      { uint32_t unused = 0; Fault fault; };
struct Toggle    { uint32_t on; };
struct Drain     { uint32_t token, closed = 0; };
struct Result    { uint32_t token; Fault fault = Fault::kNone; uint32_t parcel = 0; };
struct Reply     { uint16_t status, bodyType = 0; uint32_t headerBytes = 0; uint64_t length = 0; };  // with Sized
struct Output    { uint32_t token; };
struct File      { uint16_t status; uint8_t dotfiles, compressible; uint32_t headerBytes, restAt; };
struct Switch    { uint32_t ticket; };                               // comes back with the connection's Open
struct Call      { uint32_t token = 0, stage, parcel = 0; };
struct Cancel    { uint32_t token; pentaloop::Cancel how; };
struct Frame     { uint32_t token, closeCode; uint64_t position; };  // on the bus: what lies before it goes first
struct Subscribe { uint32_t unused, on; uint64_t position; };
// clang-format on
}  // namespace fields

// The start of every record. Its payload follows.
struct Record {
  uint32_t size = 0;  // with the payload
  uint32_t type = 0;  // a Kind in the low byte, and flags
  Id id;
  std::array<uint32_t, 4> words{};  // its fields. On the way to a worker, the last is the Claim.

  static Record of(Kind kind, Id id = {}) { return {.type = static_cast<uint32_t>(kind), .id = id}; }
  template <typename Fields>
  static Record of(Kind kind, Id id, const Fields& fields) {
    Record record = of(kind, id);
    std::memcpy(record.words.data(), &fields, sizeof fields);
    return record;
  }
  Record& with(Flag flag, bool on = true) {
    if (on) type |= flag;
    return *this;
  }

  template <typename Fields>
  Fields as() const {
    Fields fields;
    std::memcpy(static_cast<void*>(&fields), words.data(), sizeof fields);
    return fields;
  }
  Kind kind() const { return static_cast<Kind>(type & 0xff); }
  bool has(Flag flag) const { return (type & flag) != 0; }
  bool isJob() const { return kind() <= Kind::kTask; }
  bool isForConnection() const { return kind() >= Kind::kSend; }

  // These are for a record that lies in a ring, whose claim the other side may be trying just now.
  Record withoutClaim() const { return {size, type, id, {words[0], words[1], words[2]}}; }
  Bytes payload() const { return {reinterpret_cast<const char*>(this + 1), size - sizeof(Record)}; }
  std::atomic<Claim>& claim() { return *reinterpret_cast<std::atomic<Claim>*>(&words.back()); }
};

}  // namespace pentaloop
