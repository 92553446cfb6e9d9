#include "run/front.h"

#include "net/description.h"
#include "sys/error.h"

namespace pentaloop::run {
namespace {

using Request = Passage::Request;

// Enough for a large program to start again.
constexpr Micros kCopyWait = 30 * kSecond;

const load::ReplyFormat kAnyReply;
const load::ReplyFormat kReplyToHead{.kind = load::ReplyFormat::Kind::kHttpHead, .delimiter = {}, .refusal = {}};

bool hasRoom(const Connection* connection) {
  return !connection || connection->output.size <= Connections::kLowWaterBytes;
}

}  // namespace

Front::Front(SocketLoop& loop, std::shared_ptr<Steering> steering, std::vector<sys::Address> copies, size_t headBytes)
    : context_(loop.context()),
      connections_(loop.connections()),
      steering_(std::move(steering)),
      copies_(std::move(copies)),
      headBytes_(std::min(headBytes, Connections::kReadBytes)) {}

Passage* Front::passageOf(const Connection& connection) const {
  return connection.id.slot < passages_.size() ? passages_[connection.id.slot].get() : nullptr;
}

std::shared_ptr<Passage>& Front::slotOf(const Connection& connection) {
  if (connection.id.slot >= passages_.size()) passages_.resize(connection.id.slot + 1);
  return passages_[connection.id.slot];
}

void Front::onOpen(Connection& client) {
  (slotOf(client) = std::make_shared<Passage>(client))->headAt = context_.now;
  connections_.arm(client, deadline(client));
}

bool Front::wantsInput(const Connection& client) const {
  const Passage* passage = passageOf(client);
  return client.open() && !passage->held && hasRoom(passage->link);
}

void Front::onInput(Connection& client, Bytes& input) {
  Passage& passage = *passageOf(client);
  while (!input.empty() && client.open()) {
    if (passage.request == Request::kHead && passage.busy) {
      // One request at a time, since the next may be another copy's and replies must keep their order.
      passage.held = !passage.upgrades;
      if (passage.held) return;
      passage.request = Request::kOpaque;
    }
    if (passage.request != Request::kHead) {
      connections_.send(*passage.link, takeBody(passage, input));
    } else if (!begin(passage, input)) {
      return;
    }
  }
}

// Sends the head at the front of `input` to its copy. False if it has to wait.
bool Front::begin(Passage& passage, Bytes& input) {
  takeFront(input, input.find_first_not_of("\r\n"));
  if (input.empty()) return false;
  http::Head head;
  const int status = http::parseHead(input, headBytes_, head);
  if (status == http::kIncomplete) {
    if (passage.headAt == 0) passage.headAt = context_.now;
    connections_.arm(passage.client, deadline(passage.client));
    return false;
  }

  // Node's parser takes some heads that ours refuses, and the program may want to answer the others itself.
  const bool parsed = status == http::kParsed;
  const Bytes text = parsed ? input.substr(0, head.size) : input;
  if (!parsed) head.target = {};
  steering_->choose(head, text, passage.client.peer, passage.home, choice_);
  const uint32_t before = passage.copy;
  if (std::ranges::none_of(choice_.copies, [&](uint32_t copy) { return linkTo(passage, copy); })) {
    waitForCopy(passage);
    return false;
  }
  if (choice_.copies.size() > 1) passage.home = passage.copy;

  // A copy may close a link that has been idle just as a request sets out. Clients know that race, and try again.
  const Micros keepAlive = timeouts_.keepAlive;
  const bool mayCross = before == passage.copy && keepAlive > 0 && context_.now - passage.repliedAt >= keepAlive;
  passage.owesError = passage.copy != 0 && !mayCross;
  passage.headAt = passage.waitingAt = 0;
  passage.learns = choice_.learns;
  passage.upgrades = http::headerIn(text, "upgrade").has_value();
  passage.tunnel = head.method == "CONNECT";
  passage.reply = load::ReplyReader(head.method == "HEAD" ? kReplyToHead : kAnyReply);
  passage.chunks = {};
  passage.bodyBytes = head.contentLength;
  passage.request = !parsed                  ? Request::kOpaque
                    : head.chunked           ? Request::kChunkedBody
                    : head.contentLength > 0 ? Request::kSizedBody
                                             : Request::kHead;
  setBusy(passage, true);
  connections_.send(*passage.link, takeFront(input, text.size()));
  return true;
}

// False if that copy does not listen, or has a full backlog.
bool Front::linkTo(Passage& passage, uint32_t copy) {
  if (copy == passage.copy && passage.link->open() && !passage.link->peerEnded) return true;
  sys::Fd socket;
  try {
    socket = sys::openSocket(AF_UNIX);
  } catch (const sys::SystemError& error) {
    reportExhaustion(context_.table.server(), error.number(), context_.now);
    return false;
  }
  if (sys::startConnect(socket.get(), copies_[copy]) != 0) return false;
  Connection* link = connections_.adopt(std::move(socket), {}, links_);
  if (!link) return false;
  unlink(passage);
  const std::shared_ptr<Passage> shared = slotOf(passage.client);
  slotOf(*link) = shared;
  passage.link = link;
  passage.copy = copy;
  passage.repliedAt = context_.now;
  connections_.write(*link, describe(passage.client) + "\n");
  return true;
}

void Front::unlink(Passage& passage) {
  if (!passage.link) return;
  setBusy(passage, false);
  Connection& link = *std::exchange(passage.link, nullptr);
  passage.copy = kNoCopy;
  connections_.end(link, false);
  slotOf(link).reset();
}

void Front::waitForCopy(Passage& passage) {
  // The old link's timeout must not close the client meanwhile.
  unlink(passage);
  if (passage.waitingAt == 0) passage.waitingAt = context_.now;
  if (context_.now - passage.waitingAt > kCopyWait) return answer(passage, "503 Service Unavailable");
  passage.held = true;
  connections_.arm(passage.client, context_.now);
}

Bytes Front::takeBody(Passage& passage, Bytes& input) {
  const Bytes all = input;
  if (passage.request == Request::kSizedBody) {
    passage.bodyBytes -= takeFront(input, passage.bodyBytes).size();
    if (passage.bodyBytes == 0) passage.request = Request::kHead;
  } else if (passage.request == Request::kChunkedBody) {
    while (!input.empty() && !passage.chunks.done() && !passage.chunks.failed()) passage.chunks.next(input);
    if (passage.chunks.done()) passage.request = Request::kHead;
    if (passage.chunks.failed()) passage.request = Request::kOpaque;
  } else {
    input = {};
  }
  return all.substr(0, all.size() - input.size());
}

void Front::onReplyBytes(Passage& passage, Bytes bytes) {
  // Before the client can know the key.
  if (passage.learns) learnFrom(passage, bytes);
  passage.owesError = false;
  connections_.send(passage.client, bytes);
  if (!passage.busy || passage.tunnel) return;
  const int status = passage.reply.read(bytes);
  if (status == load::ReplyReader::kIncomplete) return;
  passage.held = false;
  connections_.resume(passage.client);
  if (status == load::ReplyReader::kMalformed) {
    // A 101, or whatever else the program has written to a socket that it has taken over.
    passage.tunnel = true;
    passage.request = Request::kOpaque;
    return;
  }
  setBusy(passage, false);
  passage.repliedAt = context_.now;
  if (stopped_ || passage.reply.closing() || passage.request == Request::kOpaque)
    connections_.end(passage.client, true);
}

void Front::learnFrom(Passage& passage, Bytes bytes) {
  constexpr size_t kOpeningBytes = http::StickyKey::kOpeningBytes;
  std::string& opening = passage.opening;
  opening += bytes.substr(0, kOpeningBytes - opening.size());
  const bool issued = steering_->learn(opening, passage.copy);
  // A proxy brings many clients on one connection. The next new one should go to the next copy.
  if (issued) passage.home = kNoCopy;
  const bool headIsOver = !opening.starts_with("HTTP/1.1 1") && opening.find("\r\n\r\n") != std::string::npos;
  passage.learns = !issued && opening.size() < kOpeningBytes && (steering_->readsBodies() || !headIsOver);
  if (!passage.learns) std::string().swap(opening);
}

void Front::setBusy(Passage& passage, bool busy) {
  if (std::exchange(passage.busy, busy) != busy) steering_->count(passage.copy, busy ? 1 : -1);
  if (!busy) std::string().swap(passage.opening);
}

void Front::answer(Passage& passage, Bytes status) {
  connections_.write(passage.client, "HTTP/1.1 " + std::string(status) + "\r\nConnection: close\r\n\r\n");
  connections_.end(passage.client, true);
}

void Front::onInputEnd(Connection& client) {
  Passage& passage = *passageOf(client);
  passage.owesError = false;
  if (!passage.link) return connections_.end(client, false);
  // Its flush passes the FIN on.
  connections_.markDirty(*passage.link);
}

void Front::onFlushed(Connection& client) {
  const Passage* passage = passageOf(client);
  if (passage && passage->link) connections_.resume(*passage->link);
  // While its socket was full, only the timeout for writing was looked at.
  if (passage && passage->waitingAt != 0) connections_.arm(client, context_.now);
}

Micros Front::deadline(const Connection& client) const {
  const Passage& passage = *passageOf(client);
  if (passage.waitingAt != 0) return passage.held ? context_.now : kNever;
  return passage.headAt == 0 ? kNever : deadlineAfter(passage.headAt, timeouts_.head);
}

// The link does not tell whether the program has ended its socket or destroyed it, which would close it at once.
Micros Front::writeTimeout(const Connection& client, Micros usual) const {
  const Passage* passage = passageOf(client);
  return !client.open() || (passage && passage->link && passage->link->peerEnded) ? 30 * kSecond : usual;
}

void Front::onTimeout(Connection& client) {
  Passage& passage = *passageOf(client);
  if (passage.waitingAt == 0) return answer(passage, "408 Request Timeout");
  passage.held = false;
  connections_.resume(client);
}

void Front::onClose(Connection& client) {
  // It has none until its handshake is done.
  Passage* passage = passageOf(client);
  if (!passage) return;
  if (passage->link) connections_.drop(*passage->link, 0);
  unlink(*passage);
  slotOf(client).reset();
}

void Front::closeClients(bool idleOnly) {
  connections_.forEach([&](Connection& connection) {
    const Passage* passage = passageOf(connection);
    if (connection.protocol == &links_ || (passage && passage->tunnel)) return;
    if (!idleOnly) return connections_.drop(connection, 0);
    const bool idle = !passage || (!passage->busy && passage->request == Request::kHead && connection.input.empty());
    if (idle) connections_.end(connection, false);
  });
}

bool Front::Links::wantsInput(const Connection& link) const {
  const Passage* passage = front_.passageOf(link);
  return link.open() && passage && hasRoom(&passage->client);
}

void Front::Links::onInput(Connection& link, Bytes& input) {
  front_.onReplyBytes(*front_.passageOf(link), std::exchange(input, {}));
}

void Front::Links::onFlushed(Connection& link) {
  const Passage* passage = front_.passageOf(link);
  if (!passage) return;
  if (passage->client.endReported && passage->client.open() && !link.hasUnsent()) shutdown(link.fd.get(), SHUT_WR);
  front_.connections_.resume(passage->client);
}

void Front::Links::onClose(Connection& link) {
  Passage* passage = front_.passageOf(link);
  if (!passage) return;
  front_.unlink(*passage);
  if (passage->owesError) return front_.answer(*passage, "502 Bad Gateway");
  front_.connections_.end(passage->client, true);
}

}  // namespace pentaloop::run
