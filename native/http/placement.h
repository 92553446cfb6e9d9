// Chooses where a request runs: with the loop's own worker, or in the pool that the loops share.
#pragma once

#include "core/route_registry.h"
#include "dispatch/dispatcher.h"

namespace pentaloop {

class Placement {
 public:
  Placement(Context& context, Dispatcher& dispatcher, Placing placing);

  // `safe` is said of the request's method. Null if it has to wait for those before it in its group.
  Destination* choose(uint32_t route, bool safe, const OrderGroup* order) {
    return placing_ == Placing::kNothing ? &dispatcher_.front() : chooseAmongAll(route, safe, order);
  }

 private:
  Destination* chooseAmongAll(uint32_t route, bool safe, const OrderGroup* order);
  Destination& destinationOf(uint32_t route);

  RouteRegistry& registry_;
  Dispatcher& dispatcher_;
  const Placing placing_;
};

}  // namespace pentaloop
