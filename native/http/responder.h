// What may answer a request in place of a worker: the static files, and the cache.
#pragma once

#include <functional>
#include <optional>

#include "codec/conditions.h"
#include "codec/http_head.h"
#include "codec/path.h"
#include "net/connection.h"

namespace pentaloop {

// A body that replies share. It lies in memory, or else in an open file.
struct Content {
  virtual ~Content() = default;

  // Of a file: true if the window around `offset` can be read without waiting for a disk. Otherwise `onReady` follows.
  virtual bool prepare(uint64_t /* offset */, const std::function<void()>& /* onReady */) { return true; }
  uint64_t size() const { return file ? fileBytes : bytes.size(); }

  static constexpr uint64_t kWindowBytes = 1024 * 1024;

  std::string bytes;
  std::shared_ptr<const sys::Fd> file;
  uint64_t fileBytes = 0;
};

struct Answer {
  http::Selection part;  // with the status
  std::string headers;
  bool dated = false;
  std::shared_ptr<Content> content;  // may be null if the part is empty
};

// A request's head, and what one pass over it has found.
struct Question {
  Question(const http::Head& head, http::Path path, const Connection& connection);

  bool isGet() const { return head.method == "GET"; }
  // A GET or HEAD, and known to have no body.
  bool onlyReads() const { return (isGet() || head.method == "HEAD") && !hasBody; }

  const http::Head& head;
  const http::Path path;
  const Connection& connection;
  Bytes lines;
  Bytes host;
  Bytes acceptEncoding;
  bool hasBody;
  bool conditional = false;     // or for a range
  bool hasCredentials = false;  // a cookie, an Authorization or a client's certificate
  bool forwarded = false;       // a proxy has named the host or the scheme
  bool guarded = false;         // the app's `before` runs for its route
  bool fixed = false;           // its route has a fixed reply
};

// Sees what a worker says to one request, before the client does.
class ReplyWatcher {
 public:
  virtual ~ReplyWatcher() = default;

  // False keeps the record from the client. `lines` are added to the head of a reply.
  virtual bool onRecord(Job& job, const Record& record, std::string& lines) = 0;
  // Whether others wait for the reply, so that its worker must not wait for this client to read.
  virtual bool hurries() const { return false; }
  // For a request of which the client has been sent nothing: true if it is to get `answer`.
  virtual bool standIn(Answer& answer) = 0;
};

// A request that the loop keeps until it has an answer, or has given it to a worker and seen that through.
struct HeldRequest {
  enum class Step : uint8_t { kAsking, kWaiting, kForWorker, kAtWorker, kSending };

  Job* job = nullptr;
  std::string message;  // its head as HTTP/1, and its body if that is `whole`. A responder may change it
  bool whole = false;
  bool http2 = false;
  Step step = Step::kAsking;
  uint8_t responder = 0;  // the one whose turn it is
  uint8_t waits = 0;      // for that responder to count
  bool answered = false;
  std::optional<Record> file;  // by which its worker has named a file. `message` is then that record's payload
  Answer answer;
  std::shared_ptr<void> awaited;  // what its responder has left for it
  std::unique_ptr<ReplyWatcher> watcher;
  bool drained = true;
  size_t chargedBytes = 0;
};

class Responder {
 public:
  enum class Outcome : uint8_t { kPass, kAnswer, kHold };

  virtual ~Responder() = default;

  // First `held` is null, and kHold has the question put again with it. Then kHold means "until it is woken".
  virtual Outcome respond(const Question& question, HeldRequest* held, Answer& answer) = 0;
  // Whether its answers need `before` even on a route that skips it.
  virtual bool ignoresRoutes() const = 0;
  // In each turn.
  virtual void work() {}
  virtual Micros nextDeadline() const { return kNever; }
};

}  // namespace pentaloop
