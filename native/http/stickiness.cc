#include "http/stickiness.h"

#include "http/stream.h"

namespace pentaloop {
namespace {

// The longest key, with its name, that is found although a handler has written it in pieces.
constexpr size_t kTailBytes = 1024;

// A group's jobs run at one worker, and those behind a job that is taken back go with it.
bool mayFollow(const OrderGroup& order, const Worker& worker) {
  for (const Job* job = order.jobs.first(); job; job = Siblings::after(*job)) {
    if (!job->ordered || job->state == Job::State::kReleased) continue;
    if (job->worker != &worker || (!job->bound && job->state != Job::State::kStarted)) return false;
  }
  return true;
}

// A program's session holds on all its ports. A copy has the same block in all of their loops.
std::shared_ptr<StickyTable> tableOfProgram() {
  static const auto table = std::make_shared<StickyTable>();
  return table;
}

}  // namespace

Stickiness::Stickiness(Context& context, Destination& front, JobOwner& replies, http::StickyKey key)
    : context_(context),
      front_(front),
      replies_(replies),
      key_(std::move(key)),
      table_(key_.ofProgram ? tableOfProgram() : std::make_shared<StickyTable>()) {}

Admission Stickiness::admit(const http::Head& head, const Connection& connection, const OrderGroup* order) {
  const Bytes key = key_.inRequest(head.target, {head.method.data(), head.size}, connection.peer.addressBytes());
  if (key.empty()) return front_.admit(order);
  Worker* worker = workerFor(key);
  if (!worker) return {whileNoneServes()};
  return !order || mayFollow(*order, *worker) ? front_.admitAt(*worker) : Admission{Verdict::kWait};
}

// A request that waits is judged again in every turn, so a pause means that none has been waiting.
Verdict Stickiness::whileNoneServes() {
  if (context_.now - std::exchange(waitedAt_, context_.now) > kSecond) waitingSince_ = context_.now;
  return context_.now - waitingSince_ < longestWait(context_.timeouts) ? Verdict::kWait : Verdict::kRefuse;
}

bool Stickiness::place(Connection& connection, Bytes target, Bytes head) {
  const Bytes key = key_.inRequest(target, head, connection.peer.addressBytes());
  if (key.empty()) return true;
  Worker* worker = workerFor(key);
  if (!worker) return false;
  connection.stayWith(worker);
  connection.setStateful(true);
  return true;
}

// Null if that worker has gone, or is leaving.
Worker* Stickiness::serving(std::optional<uint32_t> block) const {
  const auto isIt = [block](const Worker* worker) { return worker->block == block && !worker->retiring; };
  const auto found = std::ranges::find_if(front_.workers, isIt);
  return found == front_.workers.end() ? nullptr : *found;
}

// A key that no serving worker holds is given to one for good. Null while all are being replaced.
Worker* Stickiness::workerFor(Bytes key) {
  const uint64_t hash = table_->hashOf(key);
  if (Worker* holder = serving(table_->find(hash, context_.now))) return holder;
  Worker* worker = front_.pick();
  // All may be full, and the request is then judged as any other of that worker's.
  for (Worker* other : front_.workers) {
    if (!worker && !other->retiring) worker = other;
  }
  if (worker) give(hash, *worker, true);
  return worker;
}

void Stickiness::give(uint64_t hash, Worker& worker, bool isNewClient) {
  table_->issue(hash, worker.block, context_.now);
  if (!isNewClient) return;
  // Among equals the first is picked, so a quiet server would give it every client.
  const auto place = std::ranges::find(front_.workers, &worker);
  std::rotate(place, place + 1, front_.workers.end());
}

// True if it has a key.
bool Stickiness::learn(const Job& job, Bytes reply) {
  const Bytes key = key_.inReply(reply);
  if (key.empty()) return false;
  const uint64_t hash = table_->hashOf(key);
  // A body may only be telling of another worker's session.
  if (key_.isInBodies() && serving(table_->find(hash, context_.now))) return true;
  // The late reply of a worker that is leaving must not take a client from its new one.
  if (Worker* issuer = serving(job.forwarded ? job.forwardedBy : job.worker->block)) give(hash, *issuer, !job.bound);
  return true;
}

void Stickiness::readBody(Job& job, const Record& record) {
  constexpr size_t kOpeningBytes = http::StickyKey::kOpeningBytes;
  const Kind kind = record.kind();
  const auto known = Stream::of(job).begun ? openings_.find(job.id.slot) : openings_.try_emplace(job.id.slot).first;
  if (known == openings_.end()) return;
  auto& [tail, seenBytes, isCompressed] = known->second;
  isCompressed |= kind == Kind::kKey;
  if (isCompressed && kind == Kind::kWrite) return;
  const Bytes fresh = record.payload().substr(0, kOpeningBytes - seenBytes);
  seenBytes += fresh.size();
  if (learn(job, tail.append(fresh)) || seenBytes == kOpeningBytes) {
    openings_.erase(known);
  } else if (tail.size() > kTailBytes) {
    tail = tail.substr(tail.size() - kTailBytes);
  }
}

void Stickiness::onJobRecord(Job& job, const Record& record) {
  const Kind kind = record.kind();
  if (key_.mayBeIssued(job.bound)) {
    if (kind == Kind::kSwitch) {
      learn(job, record.payload());
    } else if (key_.isInBodies() && (kind == Kind::kReply || kind == Kind::kWrite || kind == Kind::kKey)) {
      readBody(job, record);
    } else if (kind == Kind::kReply) {
      learn(job, record.payload().substr(0, record.as<fields::Reply>().headerBytes));
    } else if (kind == Kind::kFile) {
      learn(job, record.payload().substr(0, record.as<fields::File>().headerBytes));
    }
  }
  replies_.onJobRecord(job, record);
}

void Stickiness::onReleased(Job& job, Fault fault) {
  openings_.erase(job.id.slot);
  replies_.onReleased(job, fault);
}

}  // namespace pentaloop
