// A request as its worker gets it, with what the parser has found, so that JavaScript searches for nothing:
//
//     RequestIndex | each header's FieldSpan | the client's certificate | description | respelled path | head | body
//
// The head is as the client sent it, and a certificate is DER in hex. Only a node:http listener gets the
// connection's description (listener_sockets.h). lib/runtime/request/head.ts reads this.
#pragma once

#include "codec/http_head.h"
#include "codec/path.h"
#include "net/connections.h"

namespace pentaloop {

// Offsets count from its own start.
struct RequestIndex {
  sys::Peer peer;
  uint32_t certificateAt;
  uint32_t certificateEnd;
  uint32_t pathAt;
  uint32_t pathEnd;
  uint32_t headAt;
  uint32_t targetAt;
  uint32_t targetEnd;
};

// Builds all that comes before the head. The parser writes its part in place.
class RequestPrefix {
 public:
  http::FieldSpan* fields() const { return reinterpret_cast<http::FieldSpan*>(memory_.data() + sizeof(RequestIndex)); }

  // `text` is where the head starts. The result lasts until the next head is parsed.
  Bytes complete(const Connection& connection, Bytes description, const http::Head& head, const char* text, Bytes path,
                 bool respelled) {
    RequestIndex& index = *reinterpret_cast<RequestIndex*>(memory_.data());
    char* const start = reinterpret_cast<char*>(memory_.data());
    const auto append = [&](uint32_t at, Bytes bytes) { return at + bytes.copy(start + at, kBytes - at); };
    index.peer = connection.peer;
    index.certificateEnd = index.certificateAt = sizeof index + head.fieldCount * sizeof(http::FieldSpan);
    if (connection.encrypted) index.certificateEnd = append(index.certificateAt, connection.tls->certificate);
    const uint32_t described = description.empty() ? index.certificateEnd : append(index.certificateEnd, description);
    index.headAt = respelled ? append(described, path) : described;
    index.pathAt = respelled ? described : index.headAt + (path.data() - text);
    index.pathEnd = index.pathAt + path.size();
    index.targetAt = index.headAt + (head.target.data() - text);
    index.targetEnd = index.targetAt + head.target.size();
    return {start, index.headAt};
  }

 private:
  // Spans and path together are no longer than a head may be, and OpenSSL takes 100 KiB of certificates.
  static constexpr size_t kBytes = 512 * 1024;

  sys::Mapping memory_{kBytes};
};

}  // namespace pentaloop
