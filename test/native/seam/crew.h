// Worker threads for the stress test. They sleep with no timeout, so a lost wake-up shows as a request that hangs.
#pragma once

#include <poll.h>

#include <map>
#include <random>
#include <thread>

#include "stand_in.h"

namespace stand_in {

// What became of one request, as the workers tell it. Relaxed: the test's own notes must order nothing for TSan.
struct Trace {
  std::array<std::atomic<int>, 2> starts{};  // in each stage
  std::array<std::atomic<uint32_t>, 2> worker{};
};

inline std::string bodyFor(uint32_t id, size_t size) {
  std::string body = std::to_string(id) + ";";
  while (body.size() < size) body += body;
  return body.substr(0, std::max(size, body.find(';') + 1));
}

// Echoes a request's body, which starts with its id: by itself, through a forward, or through a call.
class WorkerThread {
 public:
  WorkerThread(uint32_t block, uint16_t stage, uint32_t seed, std::vector<Trace>& traces)
      : block(block), stage(stage), random_(seed + block), traces_(traces), thread_([this] { run(); }) {}
  ~WorkerThread() {
    terminated_ = true;
    end.channel->workerBell().ring();
    thread_.join();
  }

  const uint32_t block;
  const uint16_t stage;
  WorkerEnd end;
  std::atomic<bool> retired = false;

 private:
  void run() {
    while (!terminated_) {
      if (const auto delivery = end.next()) {
        take(delivery->record, *delivery);
      } else if (end.maySleep()) {
        awaitBell();
        end.inbound.wake();
      }
    }
  }

  void awaitBell() const {
    pollfd bell{end.channel->workerBell().fd(), POLLIN, 0};
    poll(&bell, 1, -1);
    end.channel->workerBell().clear();
  }

  void send(const Record& record, Bytes payload = {}) {
    while (!end.trySend(record, payload) && !terminated_) awaitBell();
  }

  void noteStart(Bytes id) {
    Trace& trace = traces_.at(std::stoul(std::string(id.substr(0, 10))));
    trace.starts[stage].fetch_add(1, std::memory_order_relaxed);
    trace.worker[stage].store(block, std::memory_order_relaxed);
    // Long enough for the jobs behind this one to be taken back.
    if (random_() % 16 == 0) std::this_thread::sleep_for(std::chrono::microseconds(random_() % 12'000));
  }

  void take(const Record& record, const Delivery& delivery) {
    switch (record.kind()) {
      case Kind::kRequest:
        noteStart(delivery.target().substr(1));
        return onBody(record, delivery.body());
      case Kind::kData:
        if (bodies_.contains(tokenOf(record.id))) onBody(record, delivery.payload);
        return;
      case Kind::kAbort:
        if (bodies_.erase(tokenOf(record.id)) > 0) send(Record::of(Kind::kFinish, record.id).with(kDone));
        return;
      case Kind::kTask:
        noteStart(delivery.payload);
        return send(record.as<fields::Task>().isCall ? Record::of(Kind::kResult, record.id) : replyTo(record.id),
                    delivery.payload);
      case Kind::kResult: {
        const auto result = record.as<fields::Result>();
        const Id job = callers_.extract(result.token).mapped();
        return send(result.fault == Fault::kNone ? replyTo(job) : Record::of(Kind::kFinish, job).with(kDone),
                    delivery.payload);
      }
      default:
        retired = record.kind() == Kind::kRetire;
    }
  }

  void onBody(const Record& record, Bytes piece) {
    bodies_[tokenOf(record.id)] += piece;
    if (!record.has(kLast)) return send(Record::of(Kind::kWant, record.id));
    const std::string body = bodies_.extract(tokenOf(record.id)).mapped();
    const uint32_t way =
        record.kind() == Kind::kData && record.as<fields::Data>().fault != Fault::kNone ? 2 : random_() % 4;
    if (way == 0) return send(Record::of(Kind::kForward, record.id, fields::Call{.stage = 1}), body);
    if (way > 1) return send(replyTo(record.id), body);
    callers_[++token_] = record.id;
    send(Record::of(Kind::kCall, record.id, fields::Call{token_, 1}), body);
  }

  std::minstd_rand random_;
  std::vector<Trace>& traces_;
  std::map<uint64_t, std::string> bodies_;
  std::map<uint32_t, Id> callers_;
  uint32_t token_ = 0;
  std::atomic<bool> terminated_ = false;
  std::thread thread_;
};

}  // namespace stand_in
