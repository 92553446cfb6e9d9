// How the probe of stalls learns an app's routes.
import { fileURLToPath } from 'node:url';
import { Counters } from '../bridge/counters.js';
import type { Route } from '../monitoring/culprit.js';
import { Diagnosis } from '../monitoring/diagnosis.js';
import { memberOf } from '../monitoring/mentions.js';
import { partsOf } from '../monitoring/patterns.js';
import { installProbe } from '../monitoring/probe.js';
import { nameRoutesBy, RouteNames } from '../monitoring/route-names.js';
import type { Handled } from '../monitoring/routers.js';
import { routeStats } from '../monitoring/routes.js';
import { Source } from '../monitoring/source.js';
import type { Job, Link } from '../runtime/link.js';
import { reportsStalls, type WorkerSpec } from '../runtime/messages.js';
import { Request } from '../runtime/request/request.js';
import { server } from '../runtime/running-request.js';
import { currentHead } from '../stages/stages.js';

type Probed = Pick<Link, 'running' | 'held' | 'stopwatch'>;

function handledBy([key, route]: [string, unknown]): Handled {
  const [method, pattern] = partsOf(key);
  return { method, pattern, handlers: [memberOf(route, 'handle') ?? route] as Handled['handlers'] };
}

/** Once the app has loaded, which is also when its routes can be named. */
export function probeApp(spec: WorkerSpec, link: Probed, beats: Float64Array, table: object, exported: unknown): void {
  const routes = Object.keys(table);
  const counters = new Counters(spec.descriptors.counters);
  const { memory } = counters;
  const { workerId, stage, pool, schedule } = spec.context;
  // One worker reads for all. An app that was given directly is part of the program that this process runs.
  if (workerId === 0 && stage === undefined && !pool && !schedule) {
    new Source(memory, spec.app ? fileURLToPath(spec.app) : process.argv.at(1)).read();
  }
  const names = new RouteNames(memory, routes);
  nameRoutesBy(names);
  const routeOf = ({ head, route }: Pick<Job, 'head' | 'route'>): Route | undefined =>
    head && { name: names.of(head), number: Math.max(0, route ?? 0) };
  const diagnosis = new Diagnosis(memory, {
    called(frames) {
      const head = currentHead() ?? link.running;
      // A function that is written in place takes its name from its key.
      const name = head?.method ? names.of(head) : frames.find((frame) => routes.includes(frame.name))?.name;
      return name === undefined ? undefined : { name, number: link.stopwatch?.calledRoute };
    },
    routeOf: (request) =>
      'route' in request
        ? routeOf(request)
        : { name: names.of({ method: request.method, path: request.url.replace(/\?.*/s, '') }) },
    ownIn: (value) => (value instanceof Request ? { method: value.method, url: value.path } : undefined),
    underWay: () => link.held.map((job) => ({ route: routeOf(job), isAnswered: () => job.done === true })),
    callThrough: (through) => (server.through = through),
    traffic: () => new Map(routeStats(counters).map(({ route, requests }) => [route, requests])),
    stopwatch: () => (stage === undefined ? link.stopwatch : undefined),
  });
  installProbe(spec.descriptors.counters, beats, diagnosis);
  // The first worker declares the routes for all. The others need them only for their own stalls.
  if (stage === undefined && (workerId === 0 || reportsStalls(spec))) {
    diagnosis.survey(exported, Object.entries(table).map(handledBy));
  }
  const pins = spec.placement?.pins ?? [];
  if (pins.length > 0 && workerId === 0) diagnosis.watchOffloaded(pins, beats);
}
