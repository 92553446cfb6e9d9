#include "io/load/client.h"

#include <algorithm>
#include <cmath>
#include <thread>

#include "sys/clock.h"
#include "sys/cpu.h"

namespace pentaloop::load {
namespace {

constexpr Nanos kNanosPerMs = 1'000'000;
// Timeouts, cancellation and new tries after a failure are all looked after this often.
constexpr Nanos kTick = 10 * kNanosPerMs;
// Lets the server accept the connections before the clock starts.
constexpr std::chrono::milliseconds kHeadStart{50};
// How long an open loop may go on after its duration, to send what fell due while no connection was free.
constexpr Nanos kCatchUp = 1000 * kNanosPerMs;
constexpr size_t kInputBytes = size_t{256} * 1024;

// The BSDs say ENOTCONN while a socket is still connecting.
bool mustWait(ssize_t result) { return result == -EAGAIN || result == -ENOTCONN; }

Nanos threadCpuTime() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return Nanos{time.tv_sec} * 1000 * kNanosPerMs + time.tv_nsec;
}

void moveAll(Latencies& from, Latencies& into) {
  for (size_t i = 0; i < from.size(); i++) {
    into[i].insert(into[i].end(), from[i].begin(), from[i].end());
    from[i].clear();
  }
}

}  // namespace

Client::Client(const Plan& plan, uint32_t index)
    : plan_(plan),
      phase_(static_cast<double>(index) / plan.threads),
      orderOffset_(plan.order.size() * index / plan.threads),
      random_(index),
      input_(kInputBytes),
      events_(sys::Poller::kMaxEvents),
      tallies_(plan.requests.size()),
      gathered_(plan.requests.size()),
      published_(plan.requests.size()) {
  const uint32_t count = (plan.connections + index) / plan.threads;
  connections_ = std::vector<Connection>(count);
  if (plan.rate > 0) {
    interval_ = 1e9 * plan.threads / plan.rate;
    dueInAll_ = static_cast<uint64_t>(std::ceil(static_cast<double>(plan.duration) / interval_ - phase_));
    scheduleNext();
  }
}

// Given their number, Poisson arrivals are uniform over the time that is left. The next is the earliest of them.
void Client::scheduleNext() {
  if (!plan_.poisson) {
    nextDue_ = (static_cast<double>(issued_) + phase_) * interval_;
  } else if (issued_ < dueInAll_) {
    const double draw = std::uniform_real_distribution<double>()(random_);
    const double share = 1 - std::pow(draw, 1 / static_cast<double>(dueInAll_ - issued_));
    nextDue_ += (static_cast<double>(plan_.duration) - nextDue_) * share;
  }
}

void Client::run(const std::atomic<bool>& cancelled) {
  sys::sharpenTimeouts();
  for (Connection& connection : connections_) open(connection);
  std::this_thread::sleep_for(kHeadStart);

  const Nanos cpuAtStart = threadCpuTime();
  start_ = nextTick_ = now_ = sys::nowNanos();
  end_ = start_ + plan_.duration;
  while (now_ < end_ && !cancelled) turn();
  // CPU time misses the time that the thread was kept off a core, and waited_ includes the poller's own work.
  const Nanos busy = std::max(threadCpuTime() - cpuAtStart, now_ - start_ - waited_);
  busyShare_ = std::min(1.0, static_cast<double>(busy) / static_cast<double>(std::max<Nanos>(1, now_ - start_)));

  while ((inFlight_ > 0 || hasMoreToSend()) && !cancelled) turn();
  countUnsent();
  publish();
  connections_.clear();
}

bool Client::hasMoreToSend() const {
  return isOpenLoop() ? issued_ < dueInAll_ && now_ < end_ + kCatchUp : now_ < end_;
}

void Client::turn() {
  if (now_ >= nextTick_) tick();
  if (isOpenLoop()) sendDue();
  const bool onSchedule = isOpenLoop() && !free_.empty() && hasMoreToSend();
  wait(onSchedule ? std::min(nextDueAt(), nextTick_) : nextTick_);
}

void Client::wait(Nanos until) {
  const Nanos before = sys::nowNanos();
  const Nanos left = std::max<Nanos>(0, until - before);
  // Only a schedule needs the finer wait, which costs more.
  const int leftMs = static_cast<int>((left + kNanosPerMs - 1) / kNanosPerMs);
  const int count =
      sys::require(isOpenLoop() ? poller_.waitNanos(events_, left) : poller_.wait(events_, leftMs), "poll");
  now_ = sys::nowNanos();
  waited_ += now_ - before;

  for (const sys::Event& event : std::span(events_).first(count)) {
    Connection& connection = connections_[event.token];
    if (!connection.socket) continue;
    connection.socket->onEvent(event.ready);
    while (connection.socket && receive(connection)) continue;
    if (!connection.output.empty()) flush(connection);
  }
}

void Client::tick() {
  for (Connection& connection : connections_) {
    if (!connection.awaited.empty() && now_ - connection.awaited.front().sentAt > plan_.timeout) {
      failAll(connection, kTimeout);
    }
    offer(connection);
  }
  publish();
  nextTick_ = now_ + kTick;
}

// Gives a connection more to do, if it has room.
void Client::offer(Connection& connection) {
  if (connection.awaited.size() >= plan_.pipeline) return;
  if (!hasMoreToSend()) {
    // A server with a process per connection may need this one closed to get to another.
    if (connection.awaited.empty()) close(connection);
  } else if (!isOpenLoop()) {
    now_ = sys::nowNanos();
    while (connection.awaited.size() < plan_.pipeline) enqueue(connection, now_);
    flush(connection);
  } else if (!connection.listed) {
    connection.listed = true;
    free_.push_back(tokenOf(connection));
  }
}

void Client::sendDue() {
  // One round of the free connections at most, so that replies are read in between.
  for (size_t left = free_.size(); left > 0 && hasMoreToSend() && nextDueAt() <= now_; left--) {
    Connection& connection = connections_[free_.front()];
    free_.pop_front();
    connection.listed = false;
    do {
      enqueue(connection, nextDueAt());
    } while (left == 1 && connection.awaited.size() < plan_.pipeline && hasMoreToSend() && nextDueAt() <= now_);
    flush(connection);
    offer(connection);
  }
}

void Client::enqueue(Connection& connection, Nanos dueAt) {
  const uint32_t index = requestAt(issued_++);
  scheduleNext();
  connection.awaited.push_back({.dueAt = dueAt, .sentAt = now_, .index = index, .resent = false});
  connection.output += plan_.requests[index];
  inFlight_++;
}

// A lack of descriptors is no fault of the server's, so that throws and ends the load.
bool Client::open(Connection& connection) {
  connection.openedAt = now_;
  connection.reader = ReplyReader(plan_.format);
  try {
    connection.socket.emplace(plan_.address, poller_, tokenOf(connection));
  } catch (const sys::SystemError& error) {
    if (std::string_view(error.what()) != "connect") throw;
  }
  return connection.socket.has_value();
}

void Client::close(Connection& connection) {
  connection.socket.reset();
  connection.output.clear();
  connection.written = 0;
  connection.hasReplied = false;
}

void Client::flush(Connection& connection) {
  if (!connection.socket && !open(connection)) return failAll(connection, kNoConnection);
  std::string& output = connection.output;
  const ssize_t sent = connection.socket->write(std::string_view(output).substr(connection.written));
  if (sent == -ECONNREFUSED) return failAll(connection, kNoConnection);
  if (sent >= 0) connection.written += sent;
  // After any other error the socket is readable, and a reply such as a 413 may still wait in it.
  if (sent < 0 && !mustWait(sent)) connection.written = output.size();
  if (connection.written >= output.size() - connection.written) output.erase(0, std::exchange(connection.written, 0));
}

// Returns whether the socket may hold more.
bool Client::receive(Connection& connection) {
  const ssize_t size = connection.socket->read(input_);
  if (mustWait(size)) return false;
  now_ = sys::nowNanos();
  if (size > 0) {
    readReplies(connection, {input_.data(), static_cast<size_t>(size)});
  } else {
    lose(connection, static_cast<int>(-size));
  }
  return size > 0;
}

void Client::readReplies(Connection& connection, std::string_view input) {
  while (!input.empty()) {
    const int status = connection.reader.read(input);
    if (status == ReplyReader::kIncomplete) break;
    if (status == ReplyReader::kMalformed) return failAll(connection, kMalformed);
    // Such as the 408 or 503 with which a server closes a connection that has asked for nothing.
    if (connection.awaited.empty()) return close(connection);
    conclude(connection, status);
    connection.hasReplied = true;
    if (connection.reader.closing()) {
      resend(connection);
      break;
    }
  }
  offer(connection);
}

// The server has closed the connection, or `error` has broken it.
void Client::lose(Connection& connection, int error) {
  if (connection.awaited.empty()) return close(connection);
  if (error == ECONNREFUSED) return failAll(connection, kNoConnection);
  if (const int status = connection.reader.finish(); status != ReplyReader::kIncomplete && error == 0) {
    conclude(connection, status);
    resend(connection);
    return offer(connection);
  }
  // A server may close an idle HTTP connection just as a request sets out. Browsers then try once more.
  Request& first = connection.awaited.front();
  const bool wasIdle = connection.hasReplied || connection.openedAt < first.sentAt;
  if (!plan_.format.isHttp() || !wasIdle || connection.reader.midReply() || first.resent) {
    return failAll(connection, kClosed);
  }
  first.resent = true;
  tallies_[first.index].resent++;
  resend(connection);
}

// Closes the connection, and sends what it has not answered on a new one.
void Client::resend(Connection& connection) {
  close(connection);
  for (const Request& request : connection.awaited) connection.output += plan_.requests[request.index];
  if (!connection.awaited.empty()) flush(connection);
}

// In a closed loop the connection then rests until the next tick, so that a dead server is not tried flat out.
void Client::failAll(Connection& connection, Failure failure) {
  while (!connection.awaited.empty()) conclude(connection, failure);
  close(connection);
}

void Client::conclude(Connection& connection, int outcome) {
  const Request request = connection.awaited.front();
  connection.awaited.pop_front();
  inFlight_--;
  Tally& tally = tallies_[request.index];
  tally.outcomes[outcome]++;
  if (isServed(outcome) && now_ <= end_) tally.servedInTime++;
  // Quick refusals would flatter the latency, and so would leaving out the requests that took too long.
  if (isServed(outcome) || outcome == kTimeout) {
    gathered_[request.index].push_back(static_cast<double>(std::max<Nanos>(1, now_ - request.dueAt)));
  }
}

void Client::countUnsent() {
  const uint64_t unsent = dueInAll_ - std::min(dueInAll_, issued_);
  const uint64_t period = plan_.order.size();
  for (uint64_t i = 0; i < std::min(unsent, period); i++) {
    tallies_[requestAt(issued_ + i)].outcomes[kUnsent] += (unsent - i + period - 1) / period;
  }
}

void Client::publish() {
  const std::lock_guard lock(mutex_);
  moveAll(gathered_, published_);
}

void Client::takeLatencies(Latencies& into) {
  const std::lock_guard lock(mutex_);
  moveAll(published_, into);
}

}  // namespace pentaloop::load
