#include "http/listener_sockets.h"

#include "net/description.h"

namespace pentaloop {
namespace {

Record eventOf(Kind kind, Id connection, int32_t detail = 0) {
  return Record::of(kind, {}, fields::Event{connection, detail});
}

}  // namespace

ListenerSockets::Known& ListenerSockets::knownOf(const Connection& connection) {
  const auto [slot, generation] = connection.id;
  if (slot >= known_.size()) known_.resize(slot + 1);
  Known& known = known_[slot];
  if (std::exchange(known.generation, generation) != generation) known.description.clear();
  return known;
}

Bytes ListenerSockets::descriptionOf(const Connection& connection) {
  std::string& description = knownOf(connection).description;
  if (description.empty()) description.append(bytesOf(connection.id)).append(describe(connection));
  return description;
}

std::string ListenerSockets::factsOf(const Connection& connection) {
  std::string facts(bytesOf(connection.peer));
  if (connection.encrypted) facts.append(connection.tls->certificate);
  return facts.append("\n").append(descriptionOf(connection).substr(sizeof(Id))).append("\n");
}

// It never waits behind the ring, where clients that only connect could pile up any number.
void ListenerSockets::announce(const Connection& connection) {
  Worker* worker = front_.pick();
  if (worker) worker->mailbox.tryPost(eventOf(Kind::kConnected, connection.id), factsOf(connection));
}

void ListenerSockets::submitMalformed(Job& job, Worker* worker, int status, Bytes bytes) {
  const Connection& connection = connectionOf(job);
  front_.submit(job, worker, eventOf(Kind::kMalformed, connection.id, status), factsOf(connection), bytes);
}

void ListenerSockets::watch(Worker& worker, Id id, const Connection* connection) {
  if (connection) return knownOf(*connection).watchers.push_back(&worker);
  worker.notify(eventOf(Kind::kDisconnected, id));
}

void ListenerSockets::onEnd(const Connection& connection) {
  if (connection.id.slot >= known_.size()) return;
  // A reset after a FIN only answers the loop's probe, or a reply that came too late.
  const int error = connection.peerEnded ? 0 : connection.error;
  const Record record = eventOf(Kind::kDisconnected, connection.id, error).with(kLast, connection.peerEnded);
  std::vector<Worker*>& watchers = known_[connection.id.slot].watchers;
  for (Worker* worker : watchers) worker->notify(record);
  watchers.clear();
}

void ListenerSockets::onWorkerLost(Worker& worker) {
  for (Known& known : known_) std::erase(known.watchers, &worker);
}

}  // namespace pentaloop
