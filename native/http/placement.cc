#include "http/placement.h"

#include "http/stream.h"

namespace pentaloop {
namespace {

// The latest job that a new one of the group would have to follow.
Job* lastInOrder(const OrderGroup& order) {
  Job* job = order.jobs.last();
  while (job && (!job->ordered || job->state == Job::State::kReleased)) job = Siblings::before(*job);
  return job;
}

bool areAllSafe(Job* job) {
  while (job && (job->state == Job::State::kReleased || Stream::of(*job).safe)) job = Siblings::before(*job);
  return !job;
}

}  // namespace

Placement::Placement(Context& context, Dispatcher& dispatcher, Placing placing)
    : registry_(RouteRegistry::of(context.table)), dispatcher_(dispatcher), placing_(placing) {
  registry_.placing = placing;
}

Destination& Placement::destinationOf(uint32_t route) {
  // Relaxed: a request may as well have come just before a move.
  const Place place = registry_.verdicts[route].place.load(std::memory_order_relaxed);
  if (place == Place::kPool) return dispatcher_.pool().heavy();
  return place == Place::kLoop || placing_ == Placing::kPins ? dispatcher_.front() : dispatcher_.pool().forTrial();
}

// Pipelined requests start in order, also across places. Their replies are put in order by the framing.
Destination* Placement::chooseAmongAll(uint32_t route, bool safe, const OrderGroup* order) {
  Destination* const own = &destinationOf(route);
  // A safe request may have gone on beside one in the pool, which this one must not overtake.
  for (Job* job = order && !safe ? order->jobs.first() : nullptr; job; job = Siblings::after(*job)) {
    if (!job->ordered && job->worker && job->destination != &dispatcher_.front()) return nullptr;
  }
  Job* const last = order ? lastInOrder(*order) : nullptr;
  if (!last || last->destination == own) return own;
  if (last->destination != &dispatcher_.front()) {
    if (own != &dispatcher_.front()) return last->destination;
    // RFC 9112, 9.3.2: only safe requests may run in parallel. Behind the other on its thread, this one sees what
    // that has done, as under any model.
    const bool mayFollow = placing_ == Placing::kLearning && registry_.verdicts[route].pinned == 0;
    if (!safe || !areAllSafe(last)) return mayFollow ? last->destination : nullptr;
  }
  if (last->state != Job::State::kStarted) return nullptr;
  for (Job* job = last; job; job = Siblings::before(*job)) Jobs::leaveOrder(*job);
  return own;
}

}  // namespace pentaloop
