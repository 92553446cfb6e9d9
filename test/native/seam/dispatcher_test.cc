// Orders of events that real threads produce too rarely to test for.
#include "check.h"
#include "seam/rig.h"

using namespace stand_in;

namespace {

std::string get(const std::string& path) { return "GET " + path + " HTTP/1.1\r\nHost: a\r\n\r\n"; }

// The targets of the requests that the worker can claim now.
std::string claimAll(WorkerEnd& worker) {
  std::string targets;
  while (const auto delivery = worker.next()) {
    if (delivery->record.kind() == Kind::kRequest) targets += delivery->target();
  }
  return targets;
}

// A stateless TCP app, one of whose two workers has the first piece of a long message.
struct HalfMessage {
  HalfMessage() {
    client.send(std::string(FrameCutter::kPieceBytes, 'x'));
    CHECK(finishAll(holder) == std::vector{Kind::kOpen, Kind::kMessage});
    rig.attach(other);
  }

  static Manifest manifest() {
    Manifest manifest;
    manifest.tcp = manifest.stateless = true;
    manifest.framing.delimiter = "\n";
    return manifest;
  }

  std::vector<Kind> finishAll(WorkerEnd& worker) {
    std::vector<Kind> kinds;
    CHECK(rig.runDry());
    while (const auto delivery = worker.next()) {
      kinds.push_back(delivery->record.kind());
      if (delivery->record.isJob()) worker.trySend(Record::of(Kind::kFinish, delivery->record.id).with(kDone));
    }
    return kinds;
  }

  Rig rig{loopConfig(), manifest()};
  WorkerEnd holder;
  WorkerEnd other;
  const uint32_t block = rig.attach(holder);
  Client client = rig.connect();
};

}  // namespace

TEST(dispatcherTakesWaitingJobsFromAStuckWorker) {
  Rig rig;
  WorkerEnd stuck;
  WorkerEnd spare;
  rig.attach(stuck);
  const Client slow = rig.connect();
  const Client other = rig.connect();
  slow.send(get("/slow") + get("/behind"));
  rig.turn();
  other.send(get("/1") + get("/2"));
  rig.turn();
  CHECK(stuck.next()->target() == "/slow");
  rig.attach(spare);
  rig.turn();
  CHECK(claimAll(spare).empty() && spare.maySleep());
  rig.pass(2 * kMillisecond);
  rig.turn();
  CHECK(claimAll(spare) == "/1/2");
  CHECK(claimAll(stuck) == "/behind");
}

TEST(dispatcherDropsTheJobOfAClientThatHasGone) {
  Rig rig;
  WorkerEnd worker;
  rig.attach(worker);
  Client client = rig.connect();
  client.send(get("/"));
  rig.turn();
  client.leave();
  CHECK(rig.runDry() && claimAll(worker).empty() && rig.loop->dispatcher().idle());
}

TEST(dispatcherRefusesNothingInTheTurnAfterAWorkerLeaves) {
  for (const auto leave : {&Dispatcher::retire, &Dispatcher::detach}) {
    Rig rig;
    WorkerEnd leaving;
    WorkerEnd staying;
    const uint32_t block = rig.attach(leaving);
    const Client first = rig.connect();
    Client second = rig.connect();
    first.send(get("/1"));
    rig.turn();
    rig.attach(staying);
    (rig.loop->dispatcher().*leave)(block);
    second.send(get("/2"));
    rig.turn();
    CHECK(second.receive().empty() && claimAll(staying) == "/1/2" && claimAll(leaving).empty());
  }
}

TEST(requestsThatWaitForADyingWorkerRunElsewhereThoughItHasAWebSocket) {
  Manifest manifest;
  manifest.websocket = true;
  Rig rig(loopConfig(), manifest);
  WorkerEnd dying;
  WorkerEnd spare;
  const uint32_t block = rig.attach(dying);
  const Client socket = rig.connect();
  Client client = rig.connect();
  socket.send("GET / HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n");
  rig.turn();
  dying.trySend(Record::of(Kind::kSwitch, dying.next()->record.id).with(kDone));
  rig.turn();
  dying.trySend(Record::of(Kind::kFinish, dying.next()->record.id).with(kDone));
  client.send(get("/started") + get("/waiting"));
  rig.turn();
  CHECK(dying.next()->target() == "/started");
  rig.attach(spare);
  rig.loop->dispatcher().detach(block);
  CHECK(rig.runDry() && claimAll(spare) == "/waiting");
  const std::string replies = client.receive();
  CHECK(replies.starts_with("HTTP/1.1 500") && replies.find("503") == std::string::npos);
}

TEST(replyWhoseLentBodyNeverCameDoesNotPassForAnEmptyOne) {
  Rig rig;
  WorkerEnd worker(false);
  const uint32_t block = rig.attach(worker);
  Client client = rig.connect();
  client.send(get("/"));
  rig.turn();
  worker.trySend(replyTo(worker.next()->record.id).with(kLent));
  rig.loop->dispatcher().detach(block);
  CHECK(rig.runDry() && client.receive().empty() && client.closed);
}

TEST(fullQueuesRefuseOnlyOnceTheyHaveStoppedMoving) {
  LoopConfig config = loopConfig();
  config.limits.queue = 1;
  Rig rig(config);
  WorkerEnd worker;
  rig.attach(worker);
  std::vector<Client> clients;
  for (int count = 0; count < 12; count++) clients.emplace_back(rig.connect()).send(get("/"));
  const auto refused = [&] {
    return std::count_if(clients.begin(), clients.end(), [](Client& each) { return !each.receive().empty(); });
  };
  for (int count = 0; count < 8; count++) {
    rig.turn();
    CHECK(claimAll(worker) == "/");
    rig.pass(kMillisecond / 2);
  }
  CHECK(refused() == 0);
  rig.runFor(BurstController::kSlack + 10 * kMillisecond);
  CHECK(refused() == 3);
}

TEST(dispatcherKeepsAWorkerThatHoldsHalfAMessage) {
  HalfMessage half;
  half.rig.loop->dispatcher().retire(half.block);
  CHECK(half.finishAll(half.holder).empty());
  half.client.send("end\nnext\n");
  CHECK(half.finishAll(half.holder) == std::vector{Kind::kMessage});
  CHECK(half.finishAll(half.holder) == std::vector{Kind::kRetire});
  CHECK(half.finishAll(half.other) == std::vector{Kind::kMessage});
}

TEST(dispatcherTellsTheWorkerThatHoldsHalfAMessageOfTheEnd) {
  HalfMessage half;
  CHECK(half.other.maySleep());
  half.client.leave();
  CHECK(half.finishAll(half.holder) == std::vector{Kind::kEnd});
  half.rig.loop->stop(Mode::kClosing);
  CHECK(half.finishAll(half.holder) == std::vector{Kind::kClose});
}

TEST(tcpConnectionThatArrivesAfterTheStopIsClosed) {
  Manifest manifest;
  manifest.tcp = true;
  Rig rig(loopConfig(), manifest);
  WorkerEnd worker;
  rig.attach(worker);
  const Client early = rig.connect();
  rig.turn();
  rig.loop->stop(Mode::kClosing);
  Client late = rig.connect();
  CHECK(rig.runDry());
  while (const auto delivery = worker.next())
    worker.trySend(Record::of(Kind::kFinish, delivery->record.id).with(kDone));
  CHECK(rig.runDry() && late.receive().empty() && late.closed);
}
