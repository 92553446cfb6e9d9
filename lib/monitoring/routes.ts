// Figures by route.
import type { Counters, Durations } from '../bridge/counters.js';
import { routeRegistry } from '../bridge/route-registry.js';
import type { RouteStats } from '../types/server.js';
import { histogram, type Labels, metric, type Series } from './exposition.js';

export const OTHER_NAME = 'other';

/** Each only grows. */
export interface RouteTotals extends Durations, Pick<RouteStats, 'route' | 'requests' | 'heldMs'> {
  errors: number;
}

/** A route may hold a thread before its first reply. */
function readRoutes({ memory }: Counters, withUnanswered = false): [RouteStats, Durations][] {
  return routeRegistry.read(memory).flatMap(({ name, place, sums }): [RouteStats, Durations][] => {
    const [heldMs, ok, moved, refused, failed, sumUs, ...counts] = sums;
    const requests = ok + moved + refused + failed;
    if (requests === 0 && !(withUnanswered && heldMs > 0)) return [];
    const statuses = { '2xx': ok, '3xx': moved, '4xx': refused, '5xx': failed };
    const stats = {
      route: name || OTHER_NAME,
      ...(place && { place }),
      requests,
      statuses,
      durationMs: sumUs / 1000,
      heldMs,
    };
    return [[stats, { sumUs, counts }]];
  });
}

export const routeStats = (counters: Counters): RouteStats[] => readRoutes(counters).map(([stats]) => stats);

export function routeTotals(counters: Counters): RouteTotals[] {
  return readRoutes(counters, true).map(([{ route, requests, statuses, heldMs }, durations]) => {
    return { route, requests, errors: statuses['5xx'], heldMs, ...durations };
  });
}

export function ofRoutes(counters: Counters): string[] {
  const all = readRoutes(counters);
  const each = (read: (stats: RouteStats) => Series<number>): Series<number> =>
    all.flatMap(([stats]) =>
      read(stats).map(([more, value]): [Labels, number] => [{ route: stats.route, ...more }, value]),
    );
  return [
    metric(
      'route_responses_total',
      'HTTP replies, by route and class of status.',
      each(({ statuses }) => Object.entries(statuses).map(([status, count]) => [{ status }, count])),
    ),
    histogram(
      'route_duration_seconds',
      "From reading a request's head to the start of its reply, by route.",
      all.map(([{ route }, durations]) => [{ route }, durations]),
    ),
    metric(
      'route_held_seconds_total',
      "Time for which the route's requests have held a worker's thread.",
      each(({ heldMs }) => [[{}, heldMs / 1000]]),
    ),
    metric(
      'route_in_pool',
      '1 while the route runs in the pool, and 0 while it runs on the loops.',
      each(({ place }) => (place ? [[{}, Number(place === 'pool')]] : [])),
    ),
  ];
}
