// How the probe of stalls learns an app's routes.
import { fileURLToPath } from 'node:url';
import { Counters } from '../bridge/counters.js';
import { routeRegistry } from '../bridge/route-registry.js';
import type { Route } from '../monitoring/culprit.js';
import { Diagnosis } from '../monitoring/diagnosis.js';
import { memberOf } from '../monitoring/mentions.js';
import { partsOf } from '../monitoring/patterns.js';
import { installProbe } from '../monitoring/probe.js';
import { nameRoutesBy, RouteNames } from '../monitoring/route-names.js';
import type { Handled } from '../monitoring/routers.js';
import { routeStats } from '../monitoring/routes.js';
import { Source } from '../monitoring/source.js';
import type { Link } from '../runtime/link.js';
import { reportsStalls, type WorkerSpec } from '../runtime/messages.js';
import { currentHead } from '../stages/stages.js';

type Probed = Pick<Link, 'running' | 'held' | 'stopwatch'>;

let ofThread: Diagnosis | undefined;

/** After `probeApp`, in a worker that has loaded this `definition`. */
export function surveyApp(spec: WorkerSpec, definition: unknown): void {
  if (!reportsStalls(spec) && spec.context.workerId > 0) return;
  const table = memberOf(definition, 'routes');
  const own = Object.entries(Array.isArray(table) ? {} : (table ?? {})).map(([key, route]): Handled => {
    const handlers = [memberOf(route, 'handle') ?? route] as Handled['handlers'];
    const [method, pattern] = partsOf(key);
    return { method, pattern, handlers };
  });
  ofThread?.survey(definition, own);
}

/** Once the app has loaded, which is also when its routes can be named. */
export function probeApp(spec: WorkerSpec, link: Probed, beats: Float64Array, routes: string[]): void {
  const counters = new Counters(spec.descriptors.counters);
  const { memory } = counters;
  const { workerId, stage, pool, schedule } = spec.context;
  // One worker reads for all. An app that was given directly is part of the program that this process runs.
  if (workerId === 0 && stage === undefined && !pool && !schedule) {
    new Source(memory, spec.app ? fileURLToPath(spec.app) : process.argv.at(1)).read();
  }
  const names = new RouteNames(memory, routes);
  nameRoutesBy(names);
  const byNumber = (number = 0): Route | undefined =>
    number > 0 ? { name: routeRegistry.nameOf(memory, number), number } : undefined;
  ofThread = new Diagnosis(memory, {
    called(frames) {
      const head = currentHead() ?? link.running;
      // A function that is written in place takes its name from its key.
      const name = head?.method ? names.of(head) : frames.find((frame) => routes.includes(frame.name))?.name;
      return name === undefined ? undefined : { name, number: link.stopwatch?.calledRoute };
    },
    routeOf: (request) =>
      'route' in request
        ? byNumber(request.route)
        : { name: names.of({ method: request.method, path: request.url.replace(/\?.*/s, '') }) },
    underWay: () => link.held.map((job) => ({ route: byNumber(job.route), isAnswered: () => job.done === true })),
    traffic: () => new Map(routeStats(counters).map(({ route, requests }) => [route, requests])),
    stopwatch: () => (stage === undefined ? link.stopwatch : undefined),
  });
  installProbe(spec.descriptors.counters, beats, ofThread);
  const pins = spec.placement?.pins ?? [];
  if (pins.length > 0 && workerId === 0) ofThread.watchOffloaded(pins, beats);
}
