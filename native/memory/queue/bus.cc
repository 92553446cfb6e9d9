// Every atomic access here is sequentially consistent: sleeping needs that, as in ring.h, and an entry of the index
// must not be seen before the bytes that it names.
#include "memory/queue/bus.h"

#include <array>

#include "memory/queue/ring.h"
#include "sys/transfer.h"

namespace pentaloop {
namespace {

// An entry of the index holds the low bits of a message's offset, below the lap of the index that wrote it.
constexpr int kOffsetBits = 40;
constexpr uint64_t kOffsetMask = (uint64_t{1} << kOffsetBits) - 1;

// From 1, so that zeroed memory is an empty log.
uint64_t lapOf(Position position) { return (position / Bus::kLogMessages + 1) << kOffsetBits; }
bool isFor(uint64_t entry, Position position) { return (entry & ~kOffsetMask) == lapOf(position); }

// A message in the log is this, its topic, a byte that says whether it is text, and its data.
struct Header {
  uint64_t seal;
  uint32_t topicBytes;
  uint32_t bodyBytes;
};

// A publisher that was suspended in the middle of its copy, for a whole lap, goes on to write over newer messages.
uint64_t sealOf(uint64_t offset, uint32_t topicBytes, Bytes body) {
  return std::hash<Bytes>{}(body) ^ (offset & kOffsetMask) ^ uint64_t { topicBytes } << kOffsetBits;
}

}  // namespace

struct Bus::Shared {
  alignas(kCacheLine) std::atomic<uint64_t> reserved;  // bytes, ever
  alignas(kCacheLine) std::atomic<Position> end;
  // Counters, not a flag, which a publisher could clear and then be killed before it rings.
  alignas(kCacheLine) std::atomic<uint64_t> asked;
  std::atomic<uint64_t> answered;
  alignas(kCacheLine) std::array<std::atomic<uint64_t>, kLogMessages> index;
  std::array<char, kLogBytes> bytes;
};

const size_t Bus::kMemoryBytes = sizeof(Shared);

Bus::Bus(const BusDescriptors& descriptors)
    : descriptors_(descriptors), memory_(sys::Mapping::ofShared(descriptors.memory)) {
  PENTALOOP_ASSERT(memory_.size() >= kMemoryBytes);
}

Position Bus::end() const { return shared().end; }

bool Bus::isKept(uint64_t offset) const { return ((shared().reserved - offset) & kOffsetMask) <= kLogBytes; }

void Bus::copyIn(uint64_t offset, Bytes bytes) {
  const size_t at = offset % kLogBytes;
  const size_t copied = bytes.copy(&shared().bytes[at], kLogBytes - at);
  bytes.copy(shared().bytes.data(), Bytes::npos, copied);
}

void Bus::copyOut(uint64_t offset, char* into, size_t size) const {
  const Bytes log(shared().bytes.data(), kLogBytes);
  const size_t copied = log.copy(into, size, offset % kLogBytes);
  log.copy(into + copied, size - copied);
}

Position Bus::publish(const Message& message) {
  PENTALOOP_ASSERT(message.topic.size() + message.data.size() < kLogBytes / 2);
  outgoing_.assign(message.topic).append(1, message.text ? 1 : 0).append(message.data);
  Header header{0, static_cast<uint32_t>(message.topic.size()), static_cast<uint32_t>(outgoing_.size())};
  uint64_t offset = 0;
  do {
    offset = shared().reserved.fetch_add(sizeof header + outgoing_.size());
    header.seal = sealOf(offset, header.topicBytes, outgoing_);
    copyIn(offset, bytesOf(header));
    copyIn(offset + sizeof header, outgoing_);
  } while (!isKept(offset));
  const Position after = append(offset);
  wakeReaders();
  return after;
}

Position Bus::append(uint64_t offset) {
  for (;;) {
    const Position position = shared().end;
    std::atomic<uint64_t>& entry = shared().index[position % kLogMessages];
    uint64_t seen = entry;
    const bool vacant = isFor(seen + (uint64_t{1} << kOffsetBits), position);
    const bool won = vacant && entry.compare_exchange_strong(seen, lapOf(position) | (offset & kOffsetMask));
    // The entry is taken now. Whoever sees that moves the end, as its publisher may have died.
    Position expected = position;
    shared().end.compare_exchange_strong(expected, position + 1);
    if (won) return position + 1;
  }
}

std::optional<Bus::Message> Bus::read(Position position) {
  const uint64_t entry = shared().index[position % kLogMessages];
  if (!isFor(entry, position)) return std::nullopt;
  const uint64_t offset = entry & kOffsetMask;
  Header header{};
  copyOut(offset, reinterpret_cast<char*>(&header), sizeof header);
  if (!isKept(offset) || header.bodyBytes > kLogBytes / 2 || header.topicBytes >= header.bodyBytes) return std::nullopt;
  incoming_.resize(header.bodyBytes);
  copyOut(offset + sizeof header, incoming_.data(), incoming_.size());
  if (!isKept(offset) || header.seal != sealOf(offset, header.topicBytes, incoming_)) return std::nullopt;
  const Bytes body = incoming_;
  return Message{body.substr(0, header.topicBytes), body.substr(header.topicBytes + 1), body[header.topicBytes] != 0};
}

int Bus::listen(sys::Poller& poller, uint64_t token) const {
  return poller.add(descriptors_.bell, sys::kReadable | sys::kEdge, token);
}

bool Bus::sleep(Position position) {
  if (end() != position) return false;
  shared().asked++;
  return end() == position;
}

void Bus::wakeReaders() {
  const uint64_t asked = shared().asked;
  if (asked == shared().answered) return;
  // Only a part of the old rings is cleared: a poller drops an edge if nothing is left to read.
  std::array<char, 32> rings{};
  while (sys::sendBytes(descriptors_.rope, rings.data(), 1) == -EAGAIN &&
         sys::receiveBytes(descriptors_.bell, rings.data(), rings.size()) > 0) {
  }
  shared().answered = asked;
}

}  // namespace pentaloop
