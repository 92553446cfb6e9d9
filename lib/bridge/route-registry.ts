// A server's routes, in the memory of its counters: see native/core/route_registry.h.
import { nativePart } from './addon.js';
import type { Pin } from './engine.js';

/** What the calling thread has had of the CPU. `sleeps` counts how often it gave that up, where the system tells. */
export interface OwnTimes {
  ranMs: number;
  waitedMs: number;
  sleeps?: number;
}

/** What a loop does for each request, for a thread that has none. */
export interface RouteTally {
  identify(method: string, url: string): number;
  count(method: string, url: string, status: number, durationUs: number): void;
}

interface RouteRegistry {
  /** Of the counters with the registry. */
  readonly tableBytes: number;
  readonly routeBits: number;
  nameOf(memory: ArrayBuffer, route: number): string;
  /** These two are those of native/core/source_words.h. */
  addWords(memory: ArrayBuffer, words: string[]): void;
  addPattern(memory: ArrayBuffer, shape: string, pattern: string): void;
  /** That of native/http/shapes.h. */
  declare(memory: ArrayBuffer, method: string, shape: string, pattern: string): void;
  /** The number of the route that has this name. It is added if there is none. */
  enter(memory: ArrayBuffer, method: string, pattern: string): number;
  /** What a report may show in place of a path, which has to begin with a slash. */
  nameOfPath(memory: ArrayBuffer, method: string, path: string): string;
  offsets(memory: ArrayBuffer, block: number): { verdicts: number; heldMs: number };
  /** `sums` has the time held, four classes of status, and a histogram. The first route has no name. */
  read(memory: ArrayBuffer): { name: string; place?: 'loop' | 'pool'; sums: Float64Array }[];
  /** It `learns` under `auto`. */
  openTally(counters: number, block: number, pins: Pin[], learns: boolean): RouteTally;
  ownTimes(): OwnTimes;
}

export const routeRegistry = nativePart<RouteRegistry>('routeRegistry');

export const MAX_ROUTES = 1 << routeRegistry.routeBits;
/** The route of whatever has none of its own. */
export const OTHER_ROUTE = 0;
/** Each begins with the place, and whether that is pinned. */
export const VERDICT_WORDS = 16;
export const Place = { OnTrial: 0, Loop: 1, Pool: 2 } as const;

export function verdictsIn(memory: ArrayBuffer): Int32Array {
  return new Int32Array(memory, routeRegistry.offsets(memory, 0).verdicts, MAX_ROUTES * VERDICT_WORDS);
}

/** By route, for the worker that has this block. */
export function heldMsIn(memory: ArrayBuffer, block: number): Float64Array {
  return new Float64Array(memory, routeRegistry.offsets(memory, block).heldMs, MAX_ROUTES);
}
