#include "http/route_tally.h"

namespace pentaloop {
namespace {

constexpr int kNoRoute = http::RouteTable::kNone;

// The others say that the app has no such path, or has not looked.
bool showsPathExists(int status) { return status != 400 && status != 404 && status != 405 && status != 503; }

}  // namespace

RouteTally::RouteTally(RouteRegistry& registry, uint32_t block, const std::vector<Pin>& pins)
    : registry_(registry), row_(registry.rowOf(block)) {
  for (const Pin& pin : pins) {
    pinTable_.add(pin.method, pin.path);
    pins_.push_back({pin.method, pin.path, pin.offloaded ? Place::kPool : Place::kLoop});
  }
}

void RouteTally::setRoutes(const std::vector<Route>& routes) {
  declared_.clear();
  for (const Route& route : routes) {
    if (route.fixed) {
      declared_.push_back({route.method, route.path, Place::kLoop, kNoRoute, true});
      continue;
    }
    // As a path, a pattern matches the pins that are at least as wide. The exception is `*` against `:name`.
    const int pin = pinTable_.find(route.method, {.text = route.path});
    const bool covered = pin != kNoRoute && (pins_[pin].path.ends_with('*') || !route.path.ends_with('*'));
    declared_.push_back(
        {route.method, route.path, covered ? pins_[pin].pinnedTo : std::nullopt, covered ? pin : kNoRoute});
  }
}

uint32_t RouteTally::numberOf(Named& route) {
  if (route.number) return *route.number;
  route.number = registry_.enter(route.method, route.path);
  if (*route.number == RouteRegistry::kOther) return RouteRegistry::kOther;
  // An earlier version of the app may have had a fixed reply here.
  RouteRegistry::Verdict& verdict = registry_.verdicts[*route.number];
  const bool wasPinned = verdict.pinned.exchange(route.pinnedTo.has_value()) != 0;
  if (route.pinnedTo || wasPinned) verdict.place = route.pinnedTo.value_or(Place::kOnTrial);
  return *route.number;
}

uint32_t RouteTally::identify(Bytes method, const http::Path& path, int declared) {
  latestStranger_.path.clear();
  const int pin = pinTable_.find(method, path);
  if (declared != kNoRoute && (pin == kNoRoute || pin == declared_[declared].pin || declared_[declared].fixed)) {
    return latest_ = numberOf(declared_[declared]);
  }
  return latest_ = pin != kNoRoute ? numberOf(pins_[pin]) : shapes_.find(method, path.text, latestStranger_);
}

void RouteTally::onJob(Job* job) {
  if (job) job->route = latest_;
  if (job && latest_ == RouteRegistry::kOther) {
    if (job->id.slot >= strangers_.size()) strangers_.resize(job->id.slot + 1);
    std::swap(strangers_[job->id.slot], latestStranger_);
  }
  latest_ = RouteRegistry::kOther;
  latestStranger_.path.clear();
}

void RouteTally::onReply(const Job* job, int status, Micros duration) {
  uint32_t route = job ? job->route : latest_;
  if (route == RouteRegistry::kOther && showsPathExists(status)) {
    const Shapes::Stranger& stranger = job ? strangers_[job->id.slot] : latestStranger_;
    if (!stranger.path.empty()) route = shapes_.learn(stranger);
  }
  if (!job) onJob(nullptr);
  if (status == 101) return;
  RouteRegistry::Figures& figures = row_.figures[route];
  figures.statuses[std::clamp(status / 100, 2, 5) - 2].add();
  figures.replyTimes.record(duration);
}

}  // namespace pentaloop
