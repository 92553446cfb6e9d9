#include "net/acceptor.h"

#include <array>

#include "sys/cpu.h"

namespace pentaloop {
namespace {

constexpr size_t kMaxWaiting = 64;  // more stay in the kernel's backlog
constexpr Micros kRetry = 10 * kMillisecond;
// A loop that was asked to yield may be in a long reply. After this, another is asked as well.
constexpr Micros kAskAgain = 300 * kMillisecond;

}  // namespace

Acceptor::Acceptor(const std::vector<int>& listeners, CounterTable table, bool lockStep, uint32_t spares,
                   std::function<void()> onDemand)
    : table_(std::move(table)),
      lockStep_(lockStep),
      spares_(spares),
      onDemand_(std::move(onDemand)),
      listeners_(listeners, poller_, table_.server()) {
  sys::require(poller_.add(bell_.fd(), sys::kReadable, tokenOf(Source::kBell, 0)), "poll");
  thread_ = std::thread([this] { run(); });
}

Acceptor::~Acceptor() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  bell_.ring();
  thread_.join();
}

int Acceptor::add(uint32_t block) {
  auto [ours, theirs] = sys::socketPair();
  const std::lock_guard lock(mutex_);
  sys::require(poller_.add(ours.get(), sys::kReadable, tokenOf(Source::kInbox, block)), "poll");
  Target& target = targets_[block] = {std::move(ours), std::move(theirs), &table_[block]};
  return target.theirs.get();
}

void Acceptor::setActive(uint32_t block, bool active) {
  const std::lock_guard lock(mutex_);
  Target& target = targets_.at(block);
  if (active && !target.active) target.freeSince = sys::now();
  target.active = active;
  bell_.ring();
}

void Acceptor::remove(uint32_t block) {
  const std::lock_guard lock(mutex_);
  Target& target = targets_.at(block);
  read(target, target.ours.get());
  read(target, target.theirs.get());
  poller_.remove(target.ours.get());
  targets_.erase(block);
  bell_.ring();
}

Micros Acceptor::freeFor(uint32_t block) {
  const std::lock_guard lock(mutex_);
  const Micros since = targets_.at(block).freeSince;
  return since == 0 ? 0 : sys::now() - since;
}

void Acceptor::setFull(bool full) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(full_, full) != full) bell_.ring();
}

void Acceptor::stopListening() {
  const std::lock_guard lock(mutex_);
  listeners_.close();
  waiting_.clear();
}

Acceptor::Demand Acceptor::demand() {
  const std::lock_guard lock(mutex_);
  return measure();
}

Acceptor::Demand Acceptor::measure() const {
  Demand demand{0, static_cast<uint32_t>(waiting_.size())};
  for (const auto& [block, target] : targets_) demand.free += target.active && target.freeSince != 0;
  return demand;
}

void Acceptor::run() {
  sys::nameThread("pentaloop-door");
  std::array<sys::Event, 64> events;
  for (int timeoutMs = 0;;) {
    const int count = poller_.wait(events, timeoutMs);
    const std::lock_guard lock(mutex_);
    if (stopping_) return;
    now_ = sys::now();
    for (int i = 0; i < count; i++) onEvent(events[i].token);
    distribute();
    if (lockStep_ && full_) displace();
    if (lockStep_ && !full_ && count > 0 && measure().free < spares_) onDemand_();
    listeners_.update(now_, waiting_.size() < kMaxWaiting);
    timeoutMs = sys::timeoutMs(waiting_.empty() ? listeners_.nextDeadline() : now_ + kRetry, now_);
  }
}

void Acceptor::onEvent(uint64_t token) {
  const int number = static_cast<int>(token >> 2);
  const auto source = static_cast<Source>(token & 3);
  if (source == Source::kBell) return bell_.clear();
  if (source == Source::kInbox) {
    // The event may be older than a remove().
    if (const auto found = targets_.find(number); found != targets_.end())
      read(found->second, found->second.ours.get());
    return;
  }
  listeners_.accept(number, now_, [this](sys::Fd fd, const sys::Address&) {
    waiting_.push_back({{Note::kSocket}, std::move(fd)});
    distribute();
    return waiting_.size() < kMaxWaiting;
  });
}

void Acceptor::read(Target& target, int socket) {
  readNotes(socket, [&](const Letter& letter, sys::Fd fd) {
    if (fd) waiting_.push_back({letter, std::move(fd)});
    if (letter.note != Note::kFree) return;
    target.freeSince = now_;
    target.yielding = false;
  });
}

Acceptor::Target* Acceptor::choose() {
  Target* best = nullptr;
  double lowest = 0;
  for (auto& [block, target] : targets_) {
    if (!target.active || target.clogged || (lockStep_ && target.freeSince == 0)) continue;
    // Of free processes the one used last, which is warm, and leaves the others to be retired.
    const double load = lockStep_
                            ? -static_cast<double>(target.freeSince)
                            : target.handed - target.counters->received.get() + target.counters->connections.get();
    if (best && load >= lowest) continue;
    best = &target;
    lowest = load;
  }
  return best;
}

void Acceptor::distribute() {
  for (auto& [block, target] : targets_) target.clogged = false;
  while (!waiting_.empty()) {
    Target* target = choose();
    const auto& [letter, fd] = waiting_.front();
    if (!target) return;
    // The inbox of a stuck loop fills up, and it may well have the fewest connections then.
    target->clogged = sendNote(target->ours.get(), letter.note, fd.get(), letter.peer) != 0;
    if (target->clogged) continue;
    waiting_.pop_front();
    target->handed++;
    target->freeSince = 0;
    target->busySince = now_;
    if (displaced_ > 0) displaced_--;
  }
}

// Asks one loop to yield for each connection that waits: the one idle longest, or else the one busy longest.
void Acceptor::displace() {
  if (now_ - displacedAt_ >= kAskAgain) displaced_ = 0;
  while (displaced_ < waiting_.size()) {
    Target* best = nullptr;
    const auto rank = [](const Target& target) {
      const auto idleSince = static_cast<Micros>(target.counters->idleSince.get());
      return std::pair(idleSince == 0, idleSince != 0 ? idleSince : target.busySince);
    };
    for (auto& [block, target] : targets_) {
      if (target.active && !target.yielding && (!best || rank(target) < rank(*best))) best = &target;
    }
    if (!best || sendNote(best->ours.get(), Note::kYield) != 0) return;
    best->yielding = true;
    displaced_++;
    displacedAt_ = now_;
  }
}

}  // namespace pentaloop
