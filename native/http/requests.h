// A request's way in, whatever its framing: limits, its route, admission, and its body on the way to the worker.
#pragma once

#include "codec/routes.h"
#include "dispatch/dispatcher.h"
#include "http/listener_sockets.h"
#include "http/placement.h"
#include "http/replies.h"
#include "http/request_text.h"
#include "http/stickiness.h"

namespace pentaloop {

class HeldRequests;

class Requests {
 public:
  // What is to become of a request. It holds until the next is judged.
  struct Plan {
    Admission admission{Verdict::kRefuse};  // which stands for any reply of the loop's own
    int status = 503;
    const FixedReply* fixed = nullptr;
    int route = http::RouteTable::kNone;
    Bytes path;
    Destination* destination = nullptr;
    // See held_requests.h.
    bool held = false;
    bool guardOnly = false;
  };

  Requests(Context& context, Connections& connections, Dispatcher& dispatcher, Replies& replies, RouteTally& tally,
           Placement& placement)
      : context_(context),
        connections_(connections),
        dispatcher_(dispatcher),
        replies_(replies),
        tally_(tally),
        placement_(placement) {}

  void setRoutes(std::vector<Route> routes);
  void stickBy(const http::StickyKey& key);
  void setNeeds(ListenerNeeds needs) { needs_ = needs; }
  const ListenerNeeds& needs() const { return needs_; }
  ListenerSockets& sockets() { return sockets_; }
  // Whether the loop is to send 100 Continue.
  bool continues(const http::Head& head) const { return head.expectsContinue && !needs_.checksContinue; }

  // One for the parser to fill.
  http::Head newHead() const { return {.fields = prefix_.fields(), .mayExpectAny = needs_.checksExpectation}; }
  // `order` is the group in which the request has to keep its place, if any.
  Plan planFor(const http::Head& head, const Connection& connection, const OrderGroup* order);
  // For a connection that leaves HTTP with the head at the front of `input`. False if it has been deferred.
  bool placeTakenOver(Connection& connection, Bytes target, Bytes input);
  // Moves the stream into a job of its connection. Null if there are too many, which cannot be for one just admitted.
  Stream* keep(const Stream& stream);
  // `message` is the head, and the body if that is `whole`. Any other is read only as fast as the handler asks for it.
  void submit(Stream& stream, const Plan& plan, const http::Head& head, Bytes message, bool whole);
  // After wantBody(). A fault is the last too.
  void passBody(Stream& stream, Bytes data, bool last, Fault fault = Fault::kNone);
  // Before the last of the body, in any number of parts.
  void passTrailers(Stream& stream, Bytes lines);

  // For HeldRequests, which then sees each request first.
  void putTo(HeldRequests& held) { held_ = &held; }
  int routeOf(const http::Head& head, const http::Path& path) const { return table_.find(head.method, path); }
  const Route* routeNumbered(int route) const { return route == http::RouteTable::kNone ? nullptr : &routes_[route]; }
  // For a request that has its job, and is now to go to a worker.
  Plan planAgain(const Stream& stream, const http::Head& head);
  JobOwner& replyOwner() { return *owner_; }

 private:
  void admit(Plan& plan, const http::Head& head, uint32_t inRegistry, const Connection& connection,
             const OrderGroup* order);

  Context& context_;
  Connections& connections_;
  Dispatcher& dispatcher_;
  Replies& replies_;
  RouteTally& tally_;
  Placement& placement_;
  std::unique_ptr<Stickiness> stickiness_;
  HeldRequests* held_ = nullptr;
  JobOwner* owner_ = &replies_;
  std::vector<Route> routes_;
  http::RouteTable table_;
  RequestPrefix prefix_;
  std::string respelled_;
  std::string standInDescription_;
  ListenerNeeds needs_;
  ListenerSockets sockets_{dispatcher_.front()};
};

}  // namespace pentaloop
