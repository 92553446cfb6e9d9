// Tells JavaScript where things lie in shared memory, and what the numbers there mean.
#include <napi.h>

#include "codec/http_reply.h"
#include "core/counters.h"
#include "http/request_text.h"
#include "memory/queue/channel.h"
#include "sys/address.h"

namespace pentaloop::binding {

void exportLayout(Napi::Object exports) {
  Napi::Object group;
  const auto begin = [&](const char* name) { exports.Set(name, group = Napi::Object::New(exports.Env())); };
  const auto set = [&](const char* name, auto value) { group.Set(name, static_cast<double>(value)); };

#define PENTALOOP_VALUE(name) set(#name, Type::k##name);
#define PENTALOOP_EXPORT(key, Enum, LIST) \
  {                                       \
    using Type = Enum;                    \
    begin(key);                           \
    LIST(PENTALOOP_VALUE)                 \
  }
  PENTALOOP_EXPORT("kinds", Kind, PENTALOOP_KINDS)
  PENTALOOP_EXPORT("faults", Fault, PENTALOOP_FAULTS)
  PENTALOOP_EXPORT("cancels", Cancel, PENTALOOP_CANCELS)
  PENTALOOP_EXPORT("claims", Claim, PENTALOOP_CLAIMS)
  PENTALOOP_EXPORT("bodyTypes", http::BodyType, PENTALOOP_BODY_TYPES)
  begin("flags");
#define PENTALOOP_FLAG(name, bit) set(#name, k##name);
  PENTALOOP_FLAGS(PENTALOOP_FLAG)

  begin("record");
  set("bytes", sizeof(Record));
  set("size", offsetof(Record, size));
  set("type", offsetof(Record, type));
  set("slot", offsetof(Record, id.slot));
  set("generation", offsetof(Record, id.generation));
  set("fields", offsetof(Record, words));

  begin("request");
  set("bytes", sizeof(RequestIndex));
  set("certificateAt", offsetof(RequestIndex, certificateAt));
  set("certificateEnd", offsetof(RequestIndex, certificateEnd));
  set("pathAt", offsetof(RequestIndex, pathAt));
  set("pathEnd", offsetof(RequestIndex, pathEnd));
  set("headAt", offsetof(RequestIndex, headAt));
  set("targetAt", offsetof(RequestIndex, targetAt));
  set("targetEnd", offsetof(RequestIndex, targetEnd));

  begin("channel");
  set("inbound", Channel::kInboundOffset);
  set("outbound", Channel::kOutboundOffset);
  set("capacity", kRingBytes);
  set("maxPayloadBytes", kMaxPayloadBytes);
  set("align", kRecordAlign);
  set("wrapMark", kWrapMark);
  set("data", sizeof(RingControl));
  set("head", offsetof(RingControl, head));
  set("tail", offsetof(RingControl, tail));
  set("consumerAsleep", offsetof(RingControl, consumerAsleep));
  set("producerWaiting", offsetof(RingControl, producerWaiting));

  begin("peer");
  set("bytes", sizeof(sys::Peer));
  set("port", offsetof(sys::Peer, port));
  set("version", offsetof(sys::Peer, version));
  set("secure", offsetof(sys::Peer, secure));

#define PENTALOOP_INDEX(name) set(#name, offsetof(Counters, name) / sizeof(Counter));
  begin("totals");
  PENTALOOP_TOTALS(PENTALOOP_INDEX)
  begin("gauges");
  PENTALOOP_GAUGES(PENTALOOP_INDEX)
  PENTALOOP_WATCHED(PENTALOOP_INDEX)
  PENTALOOP_INDEX(beat)
  begin("histograms");
  PENTALOOP_INDEX(replyTimes)
  PENTALOOP_INDEX(jobTimes)
  Napi::Array bounds = Napi::Array::New(exports.Env());
  for (const Micros bound : Histogram::kBounds) bounds.Set(bounds.Length(), static_cast<double>(bound));
  exports.Set("histogramBoundsUs", bounds);
  exports.Set("countersPerBlock", static_cast<double>(sizeof(Counters)) / sizeof(Counter));
}

}  // namespace pentaloop::binding
