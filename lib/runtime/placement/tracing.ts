import { constants, getPriority, setPriority } from 'node:os';
import { isMainThread } from 'node:worker_threads';
import type { Counters } from '../../bridge/counters.js';
import { routeRegistry, verdictsIn } from '../../bridge/route-registry.js';
import { report } from '../../report.js';
import type { Tracing } from '../stopwatch.js';
import type { RouteMove } from '../../types/server.js';
import { Classifier } from './classifier.js';
import { Tracer, type Waiting } from './tracer.js';

/** Against a loop that wants the same core, a worker of the pool then gets a quarter of it. */
const NICENESS = 5;

/** A worker's part in learning where routes belong. */
export function startTracing({ memory }: Counters, waiting: Waiting, onMove: (move: RouteMove) => void): Tracing {
  const classifier = new Classifier(
    verdictsIn(memory),
    (route, place) => onMove({ route: routeRegistry.nameOf(memory, route), place }),
    // Since the machine started, and so the same in every process.
    () => process.hrtime()[0],
  );
  return new Tracer(classifier, waiting);
}

export function reportMove({ route, place }: RouteMove): void {
  if (place === 'pool') report('%s holds its thread, and moves to the pool', route);
  else report('%s has proved cheap, and moves to the loops', route);
}

/** For a worker of the pool. Only on Linux has each thread a priority of its own. */
export function giveWayToLoops(): void {
  if (process.platform !== 'linux' && !isMainThread) return;
  setPriority(Math.min(constants.priority.PRIORITY_LOW, getPriority() + NICENESS));
}
