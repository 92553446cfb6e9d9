#include "net/acceptor.h"

#include <array>
#include <tuple>

#include "io/standard_stream.h"
#include "sys/cpu.h"

namespace pentaloop {
namespace {

constexpr size_t kMaxWaiting = 64;  // more stay in the kernel's backlog
constexpr Micros kRetry = 10 * kMillisecond;
// A loop that was asked to yield may be in a long reply. After this, another is asked as well.
constexpr Micros kAskAgain = 300 * kMillisecond;
// A loop that leaves a message unread for this long is late.
constexpr Micros kLookEvery = 20 * kMillisecond;

}  // namespace

Acceptor::Acceptor(const std::vector<int>& listeners, const std::vector<std::vector<int>>& loopListeners,
                   CounterTable table, bool lockStep, uint32_t spares, std::function<void()> onDemand)
    : table_(std::move(table)),
      lockStep_(lockStep),
      spares_(spares),
      onDemand_(std::move(onDemand)),
      listeners_(listeners, poller_, table_.server()) {
  for (const auto& set : loopListeners) doors_.push_back({Listeners(set, poller_, table_.server())});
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

int Acceptor::add(uint32_t block, size_t set) {
  auto [ours, theirs] = sys::socketPair();
  const std::lock_guard lock(mutex_);
  sys::require(poller_.add(ours.get(), sys::kReadable, tokenOf(Source::kInbox, block)), "poll");
  Target& target = targets_[block] = {std::move(ours), std::move(theirs), &table_[block], set};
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
  for (Door& door : doors_) door.listeners.close();
  waiting_.clear();
}

Acceptor::Demand Acceptor::demand() {
  const std::lock_guard lock(mutex_);
  return measure();
}

Acceptor::Demand Acceptor::measure() const {
  Demand demand{0, static_cast<uint32_t>(waiting_.size())};
  for (const auto& [block, target] : targets_) {
    demand.free += target.active && target.freeSince != 0 && target.pace.rank() != Pace::kLate;
  }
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
    if (now_ >= lookAt_) look();
    distribute();
    if (lockStep_ && full_) {
      countWaiting();
      displace();
    }
    if (lockStep_ && !full_ && count > 0 && measure().free < spares_) onDemand_();
    timeoutMs = sys::timeoutMs(schedule(), now_);
  }
}

// Sets what to watch, and returns when to wake. While no connection waits anywhere, that is never.
Micros Acceptor::schedule() {
  const bool hasRoom = waiting_.size() < kMaxWaiting;
  // In the kernel's backlog, a connection outlives this process, and another may take it. Lock-step loops are started
  // for those that wait here.
  const auto isActive = [](const auto& entry) { return entry.second.active; };
  listeners_.update(now_, hasRoom && (lockStep_ || std::any_of(targets_.begin(), targets_.end(), isActive)));
  Micros deadline = waiting_.empty() ? listeners_.nextDeadline() : now_ + kRetry;
  bool inDoubt = false;
  for (Door& door : doors_) {
    door.listeners.update(now_, hasRoom && !door.knocked);
    deadline = std::min(deadline, door.listeners.nextDeadline());
    inDoubt |= door.knocked;
  }
  for (auto& [block, target] : targets_) {
    const double unread = target.handed - target.counters->received.get();
    inDoubt |= unread > 0 || (takesWork(target) && target.pace.rank() != Pace::kPrompt);
    while (static_cast<double>(target.inTransit.size()) > std::max(unread, 0.0)) target.inTransit.pop_front();
    // The client sees no end of its connection while this duplicate is open.
    if (!target.inTransit.empty() && target.pace.rank() != Pace::kLate) {
      deadline = std::min(deadline, now_ + kMillisecond);
    }
  }
  if (inDoubt && lookAt_ == kNever) {
    lookAt_ = now_ + kLookEvery;
    for (auto& [block, target] : targets_) target.pace.expect(target.handed, probedAll_ && takesWork(target));
  }
  return std::min(deadline, lookAt_);
}

// Connections leave a late loop only for one that has just answered a probe in time. Otherwise they could go round
// for ever among loops that are all busy.
void Acceptor::look() {
  lookAt_ = kNever;
  bool someSlow = false;
  bool somePrompt = false;
  for (auto& [block, target] : targets_) {
    target.pace.judge(target.counters->received.get());
    someSlow |= target.pace.rank() == Pace::kLate || (takesWork(target) && target.pace.rank() != Pace::kPrompt);
    somePrompt |= takesWork(target) && target.pace.rank() == Pace::kPrompt;
  }
  hasRelief_ = probedAll_ && somePrompt && someSlow;
  probedAll_ = someSlow;
  for (auto& [block, target] : targets_) {
    if (hasRelief_ && target.pace.rank() == Pace::kLate) takeBack(target);
    if (someSlow && takesWork(target)) probe(target);
  }
  for (Door& door : doors_) door.knocked = false;
}

// The loop may wake and read at the same time. Each message goes whole to one of the two.
void Acceptor::takeBack(Target& target) {
  readNotes(target.theirs.get(), [&](const AcceptorMessage& message, sys::Fd fd) {
    if (message.note == Note::kYield) return void(target.yielding = false);
    target.handed--;
    if (message.note != Note::kProbe) target.freeSince = now_;
    if (fd) waiting_.push_back({message, std::move(fd)});
  });
  target.inTransit.clear();
}

void Acceptor::probe(Target& target) {
  sys::Fd none;
  if (target.handed == target.counters->received.get()) hand(target, {Note::kProbe}, none);
}

bool Acceptor::hand(Target& target, const AcceptorMessage& message, sys::Fd& fd) {
  if (sendNote(target.ours.get(), message.note, fd.get(), message.peer) != 0) return false;
  target.handed++;
  if (sys::kLosesDescriptorsInTransit) target.inTransit.push_back(std::move(fd));
  return true;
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
  if (listeners_.has(number)) return acceptFrom(listeners_, number);
  for (size_t set = 0; set < doors_.size(); set++) {
    if (doors_[set].listeners.has(number)) onKnock(set, number);
  }
}

void Acceptor::onKnock(size_t set, int fd) {
  if (standsIn(set)) return acceptFrom(doors_[set].listeners, fd);
  doors_[set].knocked = true;
  for (auto& [block, target] : targets_) {
    if (target.active && target.set == set) probe(target);
  }
}

bool Acceptor::standsIn(size_t set) const {
  bool others = false;
  for (const auto& [block, target] : targets_) {
    if (!target.active) continue;
    if (target.set == set && (target.pace.rank() != Pace::kLate || !hasRelief_)) return false;
    others |= target.set != set;
  }
  return others;
}

void Acceptor::acceptFrom(Listeners& listeners, int listener) {
  listeners.accept(listener, now_, [this](sys::Fd fd, const sys::Address&) {
    waiting_.push_back({{Note::kSocket}, std::move(fd)});
    distribute();
    return waiting_.size() < kMaxWaiting;
  });
}

void Acceptor::read(Target& target, int socket) {
  readNotes(socket, [&](const AcceptorMessage& message, sys::Fd fd) {
    if (fd) target.counters->passedBack.add();
    if (fd) waiting_.push_back({message, std::move(fd)});
    if (message.note != Note::kFree) return;
    target.freeSince = now_;
    target.yielding = false;
  });
}

Acceptor::Target* Acceptor::choose() {
  Target* best = nullptr;
  std::tuple<Pace::Rank, double, Micros, size_t> lowest;
  for (auto& [block, target] : targets_) {
    if (!takesWork(target) || target.clogged) continue;
    // Of free processes the one used last, which is warm, and leaves the others to be retired.
    const double load = lockStep_
                            ? -static_cast<double>(target.freeSince)
                            : target.handed - target.counters->received.get() + target.counters->connections.get();
    // Equals take turns.
    const std::tuple cost(target.pace.rank(), load, target.busySince, target.set);
    if (best && cost >= lowest) continue;
    best = &target;
    lowest = cost;
  }
  return best;
}

void Acceptor::distribute() {
  for (auto& [block, target] : targets_) target.clogged = false;
  while (!waiting_.empty()) {
    Target* target = choose();
    Waiting& first = waiting_.front();
    if (!target) return;
    // The inbox of a stuck loop fills up, and it may well have the fewest connections then.
    target->clogged = !hand(*target, first.message, first.fd);
    if (target->clogged) continue;
    waiting_.pop_front();
    target->freeSince = 0;
    target->busySince = now_;
    if (displaced_ > 0) displaced_--;
  }
}

void Acceptor::countWaiting() {
  Counters& server = table_.server();
  for (Waiting& each : waiting_) {
    if (std::exchange(each.counted, true)) continue;
    server.waited.add();
    if (!server.crowdedAt.takeTurnToReport(now_)) continue;
    io::report("new connections have to wait: every worker process has one, and the option workers allows no more");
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
