// Whether a server can serve, as /readyz and /metrics tell it.
import type { Counters } from '../bridge/counters.js';
import type { WorkerList } from './worker-list.js';

/** Or `timeouts.stallMs`, by which an app says that it blocks for longer. `longestWait` in native/core goes by this. */
const STUCK_MS = 5000;
/** How often an event loop that turns shows it: see native/binding/heartbeat.h. */
const PULSE_MS = 1000;

export interface Readiness {
  ready: boolean;
  text: string;
  /** How many workers are. */
  stuck: number;
}

const workers = (count: number): string => `${count} worker${count === 1 ? '' : 's'}`;

/** For how long a worker's event loop has not turned, for certain. It is below 0 for one that turns. */
export function heldMsOf(counters: Counters, block: number): number {
  const aliveAtMs = counters.get(block, 'aliveAtMs');
  return aliveAtMs > 0 ? Number(process.hrtime.bigint()) / 1e6 - aliveAtMs - PULSE_MS : -Infinity;
}

export const isHeldFor = (counters: Counters, block: number, ms: number): boolean => heldMsOf(counters, block) > ms;

export function readinessOf(counters: Counters, workerList: WorkerList): Readiness {
  const { state, failing, entryBlocks, stallMs } = workerList;
  const isStuck = (block: number): boolean => isHeldFor(counters, block, Math.max(STUCK_MS, stallMs));
  const stuck = workerList.workers.filter(({ block }) => isStuck(block)).length;
  if (state !== 'ready') return { ready: false, text: state, stuck };
  if (entryBlocks.every(isStuck)) return { ready: false, text: 'stuck', stuck };
  // A server that is short of workers serves, and taking it out of a balancer would only make matters worse.
  const troubles = [failing > 0 && `${workers(failing)} cannot start`, stuck > 0 && `${workers(stuck)} stuck`];
  const trouble = troubles.filter(Boolean).join(', ');
  return { ready: true, text: trouble ? `degraded: ${trouble}` : 'ready', stuck };
}
