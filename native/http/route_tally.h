// Finds each request's route in the registry, and counts its reply there.
#pragma once

#include <vector>

#include "codec/routes.h"
#include "dispatch/job.h"
#include "http/shapes.h"

namespace pentaloop {

class RouteTally {
 public:
  RouteTally(RouteRegistry& registry, uint32_t block, const std::vector<Pin>& pins);

  void setRoutes(const std::vector<Route>& routes);

  // `declared` is the request's number in those routes, or none.
  uint32_t identify(Bytes method, const http::Path& path, int declared);
  // The request that was identified last gets a job. Null if it is dropped, or has to wait.
  void onJob(Job* job);
  // Without a job, the reply is to the request that was identified last, if any.
  void onReply(const Job* job, int status, Micros duration);

 private:
  // A route of the app or of an option. It takes room in the registry from its first request on.
  struct Named {
    std::string method;
    std::string path;
    std::optional<Place> pinnedTo;
    int pin = http::RouteTable::kNone;  // that takes in all its requests
    bool fixed = false;
    std::optional<uint32_t> number = {};
  };

  uint32_t numberOf(Named& route);

  RouteRegistry& registry_;
  RouteRegistry::Row& row_;
  Shapes shapes_{registry_};
  std::vector<Named> declared_;
  std::vector<Named> pins_;
  http::RouteTable pinTable_;
  uint32_t latest_ = RouteRegistry::kOther;
  // With an empty path, there is nothing to learn.
  Shapes::Stranger latestStranger_;
  std::vector<Shapes::Stranger> strangers_;  // by job
};

}  // namespace pentaloop
