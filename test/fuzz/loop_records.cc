// A whole loop, between clients that send anything and workers that say anything about the jobs they were given,
// while workers come and go and time passes. Whatever happened, the loop must not spin, must start no job twice,
// and once everyone has behaved for a while it must hold no connection, job or buffer.
#include <dlfcn.h>

#include <set>

#include "fuzz.h"
#include "http2_client.h"
#include "seam/rig.h"

using namespace stand_in;

namespace {

constexpr size_t kMaxClients = 6;
constexpr size_t kMaxWorkers = 10;
constexpr uint16_t kStages = 2;

const std::array<const char*, 14> kPhrases{
    "GET / HTTP/1.1\r\nHost: a\r\n\r\n",
    "GET /fixed HTTP/1.1\r\nHost: a\r\n\r\n",
    "HEAD / HTTP/1.1\r\nHost: a\r\n\r\n",
    "GET / HTTP/1.0\r\n\r\n",
    "GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n",
    "GET / HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n",
    "POST / HTTP/1.1\r\nHost: a\r\n",
    "POST /fixed HTTP/1.1\r\nHost: a\r\n",
    "Content-Length: 8\r\n\r\n",
    "Content-Length: 200000\r\n\r\n",
    "Transfer-Encoding: chunked\r\n\r\n",
    "Expect: 100-continue\r\n",
    "3\r\nabc\r\n",
    "0\r\n\r\n",
};

struct Player {
  explicit Player(bool crossesThreads) : end(crossesThreads) {}

  WorkerEnd end;
  uint32_t block = 0;
  std::vector<Id> jobs;  // that it has claimed and not given up
  std::vector<Id> connections;
  bool retired = false;
};

class Play {
 public:
  explicit Play(FuzzedDataProvider& choices) : choices_(choices), rig_(config(), manifest()) {
    addWorker(0);
    clients_.push_back(connect());
  }

  void step() {
    const uint8_t choice = byte();
    Client& client = clients_[choice / 32 % clients_.size()];
    Player* player = players_.empty() ? nullptr : players_[choice / 32 % players_.size()].get();
    switch (const int action = choice % 32) {
      case 0 ... 4:
        client.send(http2_ ? frames_.next(choices_) : kPhrases[byte() % kPhrases.size()]);
        break;
      case 5 ... 11:
        actAsClient(action - 5, client);
        break;
      case 12 ... 15:
        if (player) claim(*player);
        break;
      case 16 ... 22:
        if (player) say(*player);
        break;
      case 23:
        supervise(player);
        break;
      case 24:
        rig_.pass(choices_.PickValueInArray({kMillisecond, 10 * kMillisecond, kSecond, 5 * kSecond}));
        break;
      case 25:
        rig_.loop->flush();
        break;
      case 26 ... 28:
        rig_.turn();
        break;
      default:
        REQUIRE(rig_.runDry());
    }
  }

  void windDown() {
    for (uint16_t stage = 0; stage <= kStages; stage++) addWorker(stage);
    rig_.turn();
    for (Client& client : clients_) client.leave();
    rig_.loop->stop(Mode::kClosing);
    const auto isRetired = [](const auto& player) { return player->retired; };
    for (int round = 0; !std::all_of(players_.begin(), players_.end(), isRetired); round++) {
      REQUIRE(round < 5000 && rig_.runDry());
      for (const auto& player : players_) {
        while (claim(*player)) {
        }
        const auto finished = [&](Id job) { return player->end.trySend(Record::of(Kind::kFinish, job).with(kDone)); };
        std::erase_if(player->jobs, finished);
      }
      rig_.pass(100 * kMillisecond);
    }
    while (!players_.empty()) removeWorker(*players_.back());
    REQUIRE(rig_.runDry() && rig_.loop->dispatcher().idle());
    REQUIRE(rig_.counters().connections.get() == 0 && rig_.counters().bufferBytes.get() == 0);
  }

 private:
  uint8_t byte() { return choices_.ConsumeIntegral<uint8_t>(); }

  Client connect() {
    Client client = rig_.connect();
    if (http2_) client.send(fuzz::Http2Frames::preface());
    return client;
  }

  Bytes filler() {
    static const std::string all(kMaxPayloadBytes, 'x');
    return Bytes(all).substr(0, choices_.PickValueInArray<size_t>({0, 1, 8, 100, 5000, 40'000, 70'000, all.size()}));
  }

  LoopConfig config() {
    LoopConfig config = loopConfig();
    // The system's library stands in for Node's.
    static const bool loaded = dlopen("libnghttp2.so.14", RTLD_NOW | RTLD_GLOBAL) && h2::load("1.52.0").empty();
    REQUIRE(loaded);
    config.http2 = http2_;
    config.limits.connections = 4;
    config.limits.queue = choices_.PickValueInArray({64, 2});
    config.limits.inFlight = choices_.PickValueInArray({64, 3});
    config.limits.memoryBytes = choices_.PickValueInArray({64 << 20, 1400 << 10});
    config.limits.bodyBytes = config.limits.frameBytes = choices_.PickValueInArray({1 << 20, 10});
    config.timeouts = {2 * kSecond, 2 * kSecond, 4 * kSecond, 3 * kSecond, choices_.ConsumeBool() ? kSecond : 0};
    return config;
  }

  Manifest manifest() {
    Manifest manifest;
    manifest.tcp = !http2_ && choices_.ConsumeBool();
    manifest.stateless = choices_.ConsumeBool();
    if (choices_.ConsumeBool()) manifest.framing = {"\n", true};
    manifest.routes = {{"", "/fixed", FixedReply()}, {"GET", "/:name/*", {}}};
    manifest.stages = {{1, kStageBlock, 64, 0}, {2, kStageBlock + 1, 2, 5 * kMillisecond}};
    return manifest;
  }

  void actAsClient(int action, Client& client) {
    if (action == 0) client.send(choices_.ConsumeRandomLengthString(64));
    if (action == 1) client.send(filler());
    if (action == 2) client.receive();
    if (action == 3 && choices_.ConsumeBool()) client.finishSending();
    if (action == 4) client = connect();
    if (action == 5 && clients_.size() < kMaxClients) clients_.push_back(connect());
    if (action != 6) return;
    std::string pipelined;
    for (int count = 0; count < 40; count++) pipelined += http2_ ? frames_.get() : kPhrases[0];
    client.send(pipelined);
  }

  void addWorker(uint16_t stage) {
    Player& player = *players_.emplace_back(std::make_unique<Player>(!choices_.ConsumeBool()));
    player.block = rig_.attach(player.end, stage);
    added_++;
  }

  void removeWorker(const Player& player) {
    rig_.loop->dispatcher().detach(player.block);
    std::erase_if(players_, [&](const auto& each) { return each.get() == &player; });
  }

  void supervise(const Player* player) {
    const int action = byte() % 12;
    if (action < 6 && added_ < kMaxWorkers) addWorker(action % (kStages + 1));
    if ((action == 6 || action == 7) && player) removeWorker(*player);
    if (action == 8 && player) rig_.loop->dispatcher().retire(player->block);
    if (action == 9 && player) rig_.loop->dismiss(player->block);
    // Little happens after this, so it is kept for the end.
    if (action >= 10 && choices_.remaining_bytes() < 100) {
      rig_.loop->stop(action == 10 ? Mode::kClosing : Mode::kHandingOver);
    }
  }

  bool claim(Player& player) {
    const auto delivery = player.end.next();
    if (!delivery) {
      player.end.maySleep();
      return false;
    }
    const Record& record = delivery->record;
    if (record.kind() == Kind::kRetire) player.retired = true;
    if (!record.isJob()) return true;
    // A job comes again only after a worker has forwarded it.
    REQUIRE(started_.insert(tokenOf(record.id)).second && !player.retired);
    player.jobs.push_back(record.id);
    if (record.kind() != Kind::kRequest && record.kind() != Kind::kTask)
      player.connections.push_back(record.as<fields::Event>().connection);
    return true;
  }

  void say(Player& player) {
    const Kind kind = choices_.PickValueInArray({Kind::kReply, Kind::kWrite, Kind::kWant, Kind::kFinish, Kind::kSend,
                                                 Kind::kPause, Kind::kForward, Kind::kCall, Kind::kPart, Kind::kResult,
                                                 Kind::kTrailers, Kind::kInterim, Kind::kOffer});
    std::vector<Id>& ids = kind == Kind::kSend || kind == Kind::kPause ? player.connections : player.jobs;
    const size_t index = byte() % (ids.size() + 1);
    // Past the end stands a job that has been given up.
    const Id id = index < ids.size() ? ids[index] : givenUp_;
    Record record = Record::of(kind, id, std::array<uint32_t, 3>{byte(), byte(), byte()});
    record.type |= (byte() & byte()) << 8;
    if (kind == Kind::kReply) record.words[0] = choices_.PickValueInArray({200, 204, 304, 999});
    if (kind == Kind::kForward || kind == Kind::kCall) record.words[1] %= kStages + 2;
    const bool aboutJob = &ids == &player.jobs && kind != Kind::kCall && kind != Kind::kPart;
    if (!player.end.trySend(record, filler()) || !aboutJob || index == ids.size()) return;
    if (kind != Kind::kForward && kind != Kind::kResult && !record.has(kDone)) return;
    ids.erase(ids.begin() + index);
    if (kind == Kind::kForward) started_.erase(tokenOf(id));
    if (kind != Kind::kForward) givenUp_ = id;
  }

  FuzzedDataProvider& choices_;
  const bool http2_ = choices_.ConsumeBool();
  fuzz::Http2Frames frames_;
  Rig rig_;
  std::vector<Client> clients_;
  std::vector<std::unique_ptr<Player>> players_;
  std::set<uint64_t> started_;
  Id givenUp_;
  size_t added_ = 0;
};

}  // namespace

FUZZ(choices) {
  Play play(choices);
  while (choices.remaining_bytes() > 0) play.step();
  play.windDown();
}
