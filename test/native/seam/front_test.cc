// The front of `pentaloop run`, by hand and on a clock that stands still. The test plays its client and its one copy.
#include "run/front.h"

#include <filesystem>

#include "check.h"
#include "seam/rig.h"

using namespace stand_in;

namespace {

class FrontRig {
 public:
  FrontRig() {
    seam::setClock(now_);
    CHECK(mkdtemp(folder_.data()));
    loop_.emplace(counterTable(), kLoopBlock, 0);
    front_.emplace(*loop_, std::make_shared<run::Steering>(run::Steering::Plan()), std::vector{at("copy")}, 1024);
    loop_->listen(sys::listenOn(at("front"), {}, 1, false).get(), *front_, nullptr);
  }
  ~FrontRig() {
    loop_->connections().closeAll();
    seam::setClock(0);
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  Client connect() const {
    sys::Fd socket = sys::openSocket(AF_UNIX);
    CHECK(sys::startConnect(socket.get(), at("front")) == 0);
    return Client(std::move(socket));
  }

  void startCopy() { copy_ = sys::listenOn(at("copy"), {}, 1, false); }
  void stopCopy() {
    copy_.reset();
    std::filesystem::remove(folder_ + "/copy");
  }
  // The copy's end of a link that the front has made.
  Client takeLink() {
    runFor(100 * kMillisecond);
    sys::Address remote;
    const int fd = sys::acceptFrom(copy_.get(), remote);
    CHECK(fd >= 0);
    return Client(sys::Fd(fd));
  }

  void runFor(Micros time) {
    for (const Micros end = now_ + time;; seam::setClock(now_ = std::min(end, loop_->nextDeadline()))) {
      do loop_->turn();
      while (loop_->nextDeadline() <= now_);
      if (now_ == end) return;
    }
  }
  // Whether the front has output that the client's socket does not take.
  bool isBlocked() {
    bool blocked = false;
    loop_->connections().forEach([&](const Connection& each) { blocked |= each.blocked && each.open(); });
    return blocked;
  }
  bool hasConnections() { return loop_->connections().size() > 0; }

 private:
  sys::Address at(const std::string& name) const { return sys::Address::ofPath(folder_ + "/" + name); }

  std::string folder_ = std::filesystem::temp_directory_path() / "pentaloop-XXXXXX";
  Micros now_ = 1000 * kSecond;
  sys::Fd copy_;
  std::optional<run::SocketLoop> loop_;
  std::optional<run::Front> front_;
};

constexpr Bytes kFrontRequest = "GET / HTTP/1.1\r\nHost: x\r\n\r\n";

// Sends more of a reply that has no end, until nothing more is taken. Returns how much.
size_t flood(FrontRig& rig, Client& link, Bytes head = "HTTP/1.1 200 OK\r\n\r\n") {
  link.receive();
  size_t total = link.send(head);
  while (const size_t taken = link.send(std::string(4096, 'x'))) {
    total += taken;
    rig.runFor(0);
  }
  return total;
}

}  // namespace

TEST(frontGivesAClientThirtySecondsOnceTheProgramHasClosed) {
  FrontRig rig;
  rig.startCopy();
  Client client = rig.connect();
  client.send(kFrontRequest);
  Client link = rig.takeLink();
  size_t sent = flood(rig, link);
  // Until then the program's own timeouts hold, and no other.
  rig.runFor(100 * kSecond);
  size_t received = client.receive().size();
  CHECK(!client.closed);
  rig.runFor(0);
  sent += flood(rig, link, {});

  link.leave();
  rig.runFor(29 * kSecond);
  CHECK(rig.hasConnections());
  rig.runFor(2 * kSecond);
  CHECK(!rig.hasConnections());
  received += client.receive().size();
  CHECK(client.closed && received < sent);
}

TEST(frontLetsAClientThatReadsNowAndThenTakeAllThatTheProgramLeft) {
  FrontRig rig;
  rig.startCopy();
  Client client = rig.connect();
  client.send(kFrontRequest);
  Client link = rig.takeLink();
  const size_t sent = flood(rig, link);
  link.leave();
  size_t received = 0;
  int reads = 0;
  for (; !client.closed; reads++) {
    CHECK(reads < 100);
    rig.runFor(29 * kSecond);
    received += client.receive().size();
  }
  CHECK(reads > 1 && received == sent);
}

TEST(frontGoesOnLookingForACopyOnceItsClientReadsAgain) {
  FrontRig rig;
  rig.startCopy();
  Client client = rig.connect();
  client.send(kFrontRequest);
  Client link = rig.takeLink();
  link.receive();
  link.send("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n");
  while (!rig.isBlocked()) {
    link.send("1000\r\n" + std::string(4096, 'x') + "\r\n");
    rig.runFor(0);
  }
  link.send("0\r\n\r\n");
  rig.runFor(0);

  // The next request and the end of the link come in one turn, and the request is first.
  rig.stopCopy();
  client.send(kFrontRequest);
  link.leave();
  rig.runFor(kSecond);
  rig.startCopy();
  client.receive();
  CHECK(rig.takeLink().receive().ends_with(kFrontRequest));
}
