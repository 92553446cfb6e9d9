#include "run/ledger.h"

#include <array>

#include "net/inbox.h"
#include "sys/cpu.h"

namespace pentaloop::run {
namespace {

constexpr int kKeeperPatienceMs = 1000;
// A descriptor stays open on its way, so the keeper need not wake for each. The socket holds about 200 messages.
constexpr int kKeeperRestMs = sys::kLosesDescriptorsInTransit ? 0 : 10;

struct LedgerNote {
  enum Kind : uint32_t { kMemory, kAdded, kRemoved, kHandedOn };

  Kind kind = kMemory;
  uint32_t count = 0;
  uint32_t ticket = 0;
  std::array<int, sys::kMostPassed> entries{};

  std::span<char> bytes() { return {reinterpret_cast<char*>(this), sizeof *this}; }
};

bool post(int socket, LedgerNote note, std::span<const int> passed = {}) {
  // A supervisor that has been stopped holds the program up once, and not for each connection.
  static bool patient = true;
  int result = 0;
  do {
    result = sys::sendWithDescriptors(socket, note.bytes(), passed);
  } while (result == -EAGAIN && patient && sys::awaitSocket(socket, POLLOUT, kKeeperPatienceMs));
  return patient = result == 0;
}

std::atomic<Ledger*> ownLedger = nullptr;

}  // namespace

Ledger::Ledger(int socket)
    : socket_(socket),
      shared_(sys::createSharedMemory(sizeof(LedgerMemory))),
      mapping_(sys::Mapping::ofShared(shared_.get())) {
  sys::require(sys::prepareDescriptor(socket), "fcntl");
  post(socket_, {LedgerNote::kMemory}, std::array{shared_.get()});
}

void Ledger::open(int socket) { ownLedger = new Ledger(socket); }

Ledger* Ledger::get() { return ownLedger; }

bool Ledger::add(int fd, Standing standing) {
  if (fd <= 0 || fd >= LedgerMemory::kEntries) return false;
  set(fd, standing);
  unsent_.push_back(fd);
  if (unsent_.size() == sys::kMostPassed) flush();
  return true;
}

void Ledger::flush() {
  if (unsent_.empty()) return;
  lastTicket_ = std::max(lastTicket_ + 2, 2U);
  LedgerNote note{LedgerNote::kAdded, static_cast<uint32_t>(unsent_.size()), lastTicket_};
  std::copy(unsent_.begin(), unsent_.end(), note.entries.begin());
  for (const int fd : unsent_) memory().entries[fd].ticket = lastTicket_;
  if (!post(socket_, note, unsent_)) {
    for (const int fd : unsent_) memory().entries[fd].ticket = 0;
  }
  unsent_.clear();
}

void Ledger::remove(int fd) {
  if ((memory().entries[fd].ticket.exchange(0) & LedgerMemory::kHeld) == 0) return;
  post(socket_, {LedgerNote::kRemoved, 1, 0, {fd}});
}

bool Ledger::handOn(int fd) {
  if (!post(socket_, {LedgerNote::kHandedOn, 1, 0, {fd}})) return false;
  memory().entries[fd].ticket = 0;
  return true;
}

Keeper::Keeper(sys::Fd socket, std::function<void()> onNews)
    : socket_(std::move(socket)), onNews_(std::move(onNews)), thread_([this] { run(); }) {}

Keeper::~Keeper() {
  shutdown(socket_.get(), SHUT_RDWR);
  thread_.join();
}

Keeper::News Keeper::takeNews() {
  const std::lock_guard lock(mutex_);
  return {std::exchange(news_.left, {}), news_.ended, news_.timedOut};
}

void Keeper::run() {
  sys::nameThread("pentaloop-keep");
  for (bool open = true; open;) {
    // Only the process's death cuts this short.
    sys::awaitSocket(socket_.get(), 0, kKeeperRestMs);
    sys::awaitSocket(socket_.get(), POLLIN, -1);
    std::vector<Left> left;
    open = read(left);
    if (open && left.empty()) continue;
    if (!open) settle(left);
    const std::lock_guard lock(mutex_);
    std::move(left.begin(), left.end(), std::back_inserter(news_.left));
    news_.ended = !open;
    news_.timedOut = mapping_ && memory().timedOut;
    onNews_();
  }
}

// False once the process has died.
bool Keeper::read(std::vector<Left>& left) {
  for (;;) {
    LedgerNote note;
    std::array<sys::Fd, sys::kMostPassed> passed;
    const int result = sys::receiveWithDescriptors(socket_.get(), note.bytes(), passed);
    if (result <= 0) return result != 0 && result != -ECONNRESET;
    if (note.kind == LedgerNote::kMemory && passed[0]) mapping_.emplace(sys::Mapping::ofShared(passed[0].get()));
    for (size_t i = 0; mapping_ && i < std::min<size_t>(note.count, passed.size()); i++) {
      const int fd = note.entries[i];
      if (fd < 0 || fd >= LedgerMemory::kEntries) continue;
      auto before = held_.extract(fd);
      if (before && note.kind == LedgerNote::kHandedOn) left.push_back({std::move(before.mapped()), Standing::kIdle});
      uint32_t sent = note.ticket;
      if (passed[i] && memory().entries[fd].ticket.compare_exchange_strong(sent, sent | LedgerMemory::kHeld)) {
        held_.emplace(fd, std::move(passed[i]));
      }
    }
  }
}

void Keeper::settle(std::vector<Left>& left) {
  for (auto& [fd, socket] : std::exchange(held_, {})) {
    const LedgerMemory::Entry& entry = memory().entries[fd];
    if (entry.ticket == 0) continue;
    const Standing standing = entry.standing;
    if (standing == Standing::kInbox) {
      readNotes(socket.get(), [&](const AcceptorMessage&, sys::Fd waiting) {
        if (waiting) left.push_back({std::move(waiting), Standing::kIdle});
      });
      continue;
    }
    if (standing == Standing::kUnframed) sys::resetOnClose(socket.get());
    const bool wasRead = standing == Standing::kIdle && memory().reading == fd;
    left.push_back({std::move(socket), wasRead ? Standing::kStarted : standing});
  }
}

}  // namespace pentaloop::run
