// Puts each request to the responders. An answer that is small and at hand goes out as a fixed reply does. Any other
// request is held in its job, and taken a step further in each turn: it may wait, go to a worker, or be sent in pieces.
// So is a request whose worker has named a file as its reply. No other passes here in a loop without responders.
#pragma once

#include <deque>
#include <unordered_map>

#include "http/requests.h"
#include "http/responder.h"

namespace pentaloop {

class HeldRequests final : public JobOwner {
 public:
  static constexpr uint64_t kAtOnceBytes = 32 * 1024;

  HeldRequests(Context& context, Jobs& jobs, Requests& requests, Replies& replies);

  // They are asked in this order.
  void add(Responder& responder);
  // Answers a File record and its payload, as a responder would a question. It never passes.
  std::function<Responder::Outcome(const Record&, Bytes, HeldRequest*, Answer&)> answerFile;
  void setGuarded(bool guarded) { guarded_ = guarded; }

  // For Requests. False if no responder cares for the request, and else `plan` is complete.
  bool plan(const http::Head& head, http::Path path, const Connection& connection, const OrderGroup* order,
            Requests::Plan& plan);
  void hold(Stream& stream, const http::Head& head, Bytes message, bool whole);

  // For responders.

  // Null unless the request still waits.
  HeldRequest* wake(Id job);
  // Gives a worker a request like the held one, for no client. Null if none has room just now.
  Job* sendAlone(const HeldRequest& like, std::string message, std::unique_ptr<ReplyWatcher> watcher);

  // For the loop.

  void work();
  Micros nextDeadline() const;
  // After the workers have been detached.
  void abandon();
  // A watcher that goes may look for other requests, which it could not do in the middle of a clear().
  void forgetAll() { std::exchange(held_, {}); }

  void onJobRecord(Job& job, const Record& record) override;
  void onDrained(Job& job) override;
  void onReleased(Job& job, Fault fault) override;

 private:
  using Step = HeldRequest::Step;

  HeldRequest* find(Id job, Step step);
  Question questionOf(const http::Head& head, http::Path path, const Connection& connection, int route) const;
  bool needsGuard(const Question& question, size_t responder) const;
  http::Head parse(const HeldRequest& held) const;
  void ask(HeldRequest& held);
  void takeFile(Job& job, const Record& record);
  void sendWhole(Stream& stream, const Answer& answer);
  void findFile(HeldRequest& held);
  bool passesWatcher(HeldRequest& held);
  void finish(HeldRequest& held);
  bool submit(HeldRequest& held);
  void beginSending(HeldRequest& held);
  void send(HeldRequest& held);
  bool answerOverrun(Stream& stream);

  Context& context_;
  Jobs& jobs_;
  Requests& requests_;
  Replies& replies_;
  std::vector<Responder*> responders_;
  bool guarded_ = false;
  std::unordered_map<uint32_t, HeldRequest> held_;  // by the slot of the job
  size_t heldBytes_ = 0;
  // Steps are taken only in work(), so that none runs inside a framing or a responder.
  std::deque<Id> due_;
  std::deque<Id> forWorker_;  // for which none has had room

  // Of the request that was planned last.
  uint8_t responder_ = 0;
  Answer answer_;
  FixedReply fixed_;
  std::string respelled_;
};

}  // namespace pentaloop
