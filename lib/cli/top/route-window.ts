// The routes' figures of the last few seconds, from the running totals of every release.
import { nowMs } from '../../bridge/clock.js';
import type { ProcessLook, ServerLook } from '../../monitoring/top/look.js';
import { OTHER_NAME, type RouteTotals } from '../../monitoring/routes.js';
import { percentile } from './percentile.js';

const WINDOW_MS = 5000;

export interface RouteRow {
  route: string;
  perSecond: number;
  p50Ms: number | null;
  p99Ms: number | null;
  /** Of one thread's time. */
  threadShare: number;
  /** These two count from when the command attached. */
  requests: number;
  errors: number;
}

/** What has happened between two looks. */
interface Step {
  ms: number;
  routes: Map<string, RouteTotals>;
}

const nothingOf = (route: string): RouteTotals => ({ route, requests: 0, errors: 0, heldMs: 0, sumUs: 0, counts: [] });

function plus(a: RouteTotals, b: RouteTotals | undefined, sign = 1): RouteTotals {
  if (!b) return a;
  const sum = (name: 'requests' | 'errors' | 'heldMs' | 'sumUs'): number => a[name] + sign * b[name];
  const longer = a.counts.length > b.counts.length ? a.counts : b.counts;
  const counts = longer.map((_, at) => (a.counts.at(at) ?? 0) + sign * (b.counts.at(at) ?? 0));
  const [requests, errors, heldMs, sumUs] = [sum('requests'), sum('errors'), sum('heldMs'), sum('sumUs')];
  return { route: a.route, requests, errors, heldMs, sumUs, counts };
}

function addTo(routes: Map<string, RouteTotals>, totals: RouteTotals): void {
  routes.set(totals.route, plus(totals, routes.get(totals.route)));
}

export class RouteWindow {
  private readonly steps: Step[] = [];
  /** By process and descriptor. One that has missed a look makes up for it in the next. */
  private readonly last = new Map<string, RouteTotals[]>();
  private readonly sinceAttaching = new Map<string, RouteTotals>();
  /** A stall is charged to its route when it ends. This is how much of it has been shown before, by route. */
  private readonly advanced = new Map<string, number>();
  private atMs: number | undefined;

  get spanMs(): number {
    return this.steps.reduce((sum, { ms }) => sum + ms, 0);
  }

  add(processes: ProcessLook[]): void {
    const servers = processes.flatMap(({ pid, servers: own }) => own.map((server) => ({ pid, server })));
    const atMs = servers.at(0)?.server.atMs ?? nowMs();
    const step: Step = { ms: atMs - (this.atMs ?? atMs), routes: new Map() };
    for (const { pid, server } of servers) {
      for (const totals of this.changesOf(`${pid} ${server.counters}`, server)) addTo(step.routes, totals);
    }
    this.advanceStalls(step, processes);
    this.atMs = atMs;
    for (const totals of step.routes.values()) addTo(this.sinceAttaching, totals);
    this.steps.push(step);
    while (this.steps.length > 1 && this.spanMs - this.steps[0].ms >= WINDOW_MS) this.steps.shift();
  }

  /** The dearest first. A route stays once it has been seen. */
  rows(threads: number): RouteRow[] {
    const spanMs = Math.max(1, this.spanMs);
    return [...this.sinceAttaching.values()]
      .filter(({ route, requests, heldMs }) => requests > 0 || heldMs > (route === OTHER_NAME ? spanMs / 100 : 0))
      .map(({ route, requests, errors }) => {
        const recent = this.steps.reduce((sum, { routes }) => plus(sum, routes.get(route)), nothingOf(route));
        return {
          route,
          perSecond: (1000 * recent.requests) / spanMs,
          p50Ms: percentile(recent, 0.5),
          p99Ms: percentile(recent, 0.99),
          threadShare: Math.min(Math.max(1, threads), recent.heldMs / spanMs),
          requests,
          errors,
        };
      })
      .sort((a, b) => b.threadShare - a.threadShare || b.perSecond - a.perSecond || b.requests - a.requests);
  }

  private advanceStalls(step: Step, processes: ProcessLook[]): void {
    const stalls = processes
      .flatMap(({ threads }) => threads)
      .flatMap(({ stuck }) => (stuck?.route ? { route: stuck.route, ms: stuck.ms } : []));
    for (const [route, ms] of this.advanced) {
      const shownMs = Math.min(ms, step.routes.get(route)?.heldMs ?? 0);
      addTo(step.routes, { ...nothingOf(route), heldMs: -shownMs });
      if (stalls.some((stall) => stall.route === route)) this.advanced.set(route, ms - shownMs);
      else this.advanced.delete(route);
    }
    for (const { route, ms } of stalls) {
      const heldMs = Math.min(ms, step.ms);
      // What it had lasted before the command attached is never shown.
      this.advanced.set(route, (this.advanced.get(route) ?? 0) + (this.atMs === undefined ? ms : heldMs));
      addTo(step.routes, { ...nothingOf(route), heldMs });
    }
  }

  private changesOf(key: string, server: ServerLook): RouteTotals[] {
    const last = this.last.get(key);
    this.last.set(key, server.routes);
    const before = new Map(last?.map((totals) => [totals.route, totals]));
    // All that a release has done is new, if it has started since the last look.
    const isNew = this.atMs !== undefined && server.atMs - server.uptimeMs > this.atMs;
    return last || isNew ? server.routes.map((totals) => plus(totals, before.get(totals.route), -1)) : [];
  }
}
