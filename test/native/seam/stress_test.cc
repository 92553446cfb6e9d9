// The claim, recall and wake-up protocols under load: a real LoopThread, worker threads that are slow, retired and
// killed at random, and clients that pipeline over TCP. Every request is accounted for by its id.
#include <future>
#include <list>
#include <set>

#include "check.h"
#include "loop/loop_thread.h"
#include "seam/crew.h"
#include "seam/seam.h"

using namespace stand_in;

namespace {

constexpr uint32_t kClients = 8;
constexpr uint32_t kRequestsEach = 250;
constexpr int kCut = -1;  // in place of a status: the connection ended first

// A blocking client. Its read() and write() do not pass through the seam.
class Caller {
 public:
  explicit Caller(const sys::Address& server) : fd_(sys::check(socket(AF_INET, SOCK_STREAM, 0), "socket")) {
    const timeval patience{30, 0};
    setsockopt(fd_.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(fd_.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    // An injected reset can come before connect() has returned. send() then fails, which counts as a cut.
    const int result = connect(fd_.get(), server.raw(), server.length);
    if (result < 0 && errno != ECONNRESET) throw sys::SystemError(errno, "connect");
  }

  bool send(Bytes bytes) const { return write(fd_.get(), bytes.data(), bytes.size()) == std::ssize(bytes); }

  // Returns the status. That of 200 must come with `body`.
  int receive(const std::string& body) {
    while (input_.find("\r\n\r\n") == std::string::npos) {
      if (!readMore()) return kCut;
    }
    const int status = std::stoi(input_.substr(9, 3));
    const size_t length = std::stoul(input_.substr(input_.find("Content-Length: ") + 16, 10));
    input_.erase(0, input_.find("\r\n\r\n") + 4);
    while (input_.size() < length) {
      if (!readMore()) return kCut;
    }
    CHECK(status != 200 || input_.substr(0, length) == body);
    input_.erase(0, length);
    return status;
  }

 private:
  bool readMore() {
    std::array<char, 16384> buffer;
    const ssize_t count = read(fd_.get(), buffer.data(), buffer.size());
    const bool hangs = count < 0 && errno == EAGAIN;
    CHECK(!hangs);
    if (count > 0) input_.append(buffer.data(), count);
    return count > 0;
  }

  sys::Fd fd_;
  std::string input_;
};

// Fills in its share of `statuses`, and returns how many of its connections were cut.
uint32_t runClient(const sys::Address& server, uint32_t first, std::vector<int>& statuses) {
  std::minstd_rand random(check::seed() + first);
  std::optional<Caller> caller;
  uint32_t cuts = 0;
  for (uint32_t id = first, end = first + kRequestsEach; id < end;) {
    if (!caller || random() % 20 == 0) caller.emplace(server);
    std::vector<std::string> bodies(std::min<size_t>(1 + random() % 6, end - id));
    std::string requests;
    for (uint32_t at = 0; at < bodies.size(); at++) {
      bodies[at] = bodyFor(id + at, random() % 10 == 0 ? random() % 20'000 : 0);
      requests += "POST /" + std::to_string(id + at) + " HTTP/1.1\r\nHost: a\r\nContent-Length: ";
      requests += std::to_string(bodies[at].size()) + "\r\n\r\n" + bodies[at];
    }
    bool open = caller->send(requests);
    for (const std::string& body : bodies) {
      statuses[id] = open ? caller->receive(body) : kCut;
      open = statuses[id++] != kCut;
    }
    if (!open) caller.reset();
    cuts += !open;
  }
  return cuts;
}

sys::SocketOptions noDelay() {
  sys::SocketOptions options;
  options.noDelay = true;
  return options;
}

class Stress {
 public:
  explicit Stress(seam::Plan plan) {
    seam::setPlan(plan);
    for (auto& count : seam::injected()) count = 0;
    LoopConfig config = loopConfig();
    config.listeners = {listener_.get()};
    Manifest manifest;
    manifest.stages = {{1, kStageBlock, 1024, 0}};
    thread_.emplace(config, table_, manifest, -1);
    for (const uint16_t stage : {0, 0, 0, 1, 1}) hire(stage);
  }
  ~Stress() {
    thread_.reset();
    seam::setPlan({});
  }

  void run() {
    std::vector<std::future<uint32_t>> clients;
    const sys::Address address = sys::Address::localOf(listener_.get());
    for (uint32_t first = 0; first < statuses_.size(); first += kRequestsEach) {
      clients.push_back(std::async(std::launch::async, runClient, address, first, std::ref(statuses_)));
    }
    uint32_t cuts = 0;
    for (auto& client : clients) {
      while (client.wait_for(std::chrono::milliseconds(1 + random_() % 20)) != std::future_status::ready) supervise();
      cuts += client.get();
    }
    CHECK(cuts <= seam::injected()[seam::kReset]);

    // Workers are retired only once no connection and no job is left.
    thread_->run([](DispatchLoop& loop) { loop.stop(Mode::kClosing); });
    for (const Micros end = sys::now() + 30 * kSecond; !workers_.empty(); releaseRetired()) {
      CHECK(sys::now() < end);
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    audit();
  }

 private:
  using Workers = std::list<WorkerThread>;

  void hire(uint16_t stage) {
    const WorkerThread& worker = workers_.emplace_back(nextBlock_++, stage, check::seed(), traces_);
    thread_->run([&](DispatchLoop& loop) { loop.dispatcher().attach(worker.block, stage, worker.end.channel); });
  }

  Workers::iterator remove(Workers::iterator worker) {
    thread_->run([&](DispatchLoop& loop) { loop.dispatcher().detach(worker->block); });
    return workers_.erase(worker);
  }

  void releaseRetired() {
    for (auto worker = workers_.begin(); worker != workers_.end();) {
      worker = worker->retired ? remove(worker) : std::next(worker);
    }
  }

  // Replaces a worker, gently or in the middle of whatever it does.
  void supervise() {
    releaseRetired();
    const auto worker = std::next(workers_.begin(), random_() % workers_.size());
    const uint16_t stage = worker->stage;
    if (nextBlock_ == kBlocks || !replaced_.insert(worker->block).second) return;
    if (random_() % 2 == 0) {
      thread_->run([&](DispatchLoop& loop) { loop.dispatcher().retire(worker->block); });
    } else {
      killed_.insert(worker->block);
      remove(worker);
    }
    hire(stage);
  }

  void audit() const {
    for (size_t id = 0; id < statuses_.size(); id++) {
      const Trace& trace = traces_[id];
      CHECK(trace.starts[0] <= 1 && trace.starts[1] <= trace.starts[0]);
      if (statuses_[id] == kCut) continue;
      // There was always room, and only the death of its own worker may fail a request.
      CHECK(statuses_[id] != 503 && trace.starts[0] == 1);
      CHECK(statuses_[id] == 200 || killed_.contains(trace.worker[0]) || killed_.contains(trace.worker[1]));
    }
    CHECK(std::count(statuses_.begin(), statuses_.end(), 200) > std::ssize(statuses_) / 2);
    CHECK(table_[kLoopBlock].revoked.get() > 0 && table_[kLoopBlock].bufferBytes.get() == 0);
  }

  std::minstd_rand random_{check::seed()};
  std::vector<int> statuses_ = std::vector<int>(kClients * kRequestsEach);
  std::vector<Trace> traces_ = std::vector<Trace>(statuses_.size());
  const CounterTable table_ = counterTable();
  const sys::Fd listener_ = sys::listenOn(sys::Address::ofIp("127.0.0.1", 0), noDelay(), 128, false);
  Workers workers_;
  std::optional<LoopThread> thread_;
  uint32_t nextBlock_ = kFirstWorkerBlock;
  std::set<uint32_t> replaced_;
  std::set<uint32_t> killed_;
};

}  // namespace

TEST(threadsAccountForEveryRequestWhileWorkersComeAndGo) { Stress({}).run(); }

TEST(threadsAccountForEveryRequestWhileSystemCallsFail) {
  Stress({.seed = check::seed(), .oneIn = 3, .resetOneIn = 60}).run();
  for (const auto& count : seam::injected()) CHECK(count > 0);
}
