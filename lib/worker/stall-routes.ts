// How the probe of stalls learns an app's routes.
import { fileURLToPath } from 'node:url';
import { Counters } from '../bridge/counters.js';
import { installProbe } from '../monitoring/probe.js';
import { nameRoutesBy, RouteNames } from '../monitoring/route-names.js';
import { Source } from '../monitoring/source.js';
import type { Link } from '../runtime/link.js';
import type { WorkerSpec } from '../runtime/messages.js';
import { currentHead } from '../stages/stages.js';
import type { RequestHead } from '../types/app.js';

type Probed = Pick<Link, 'running' | 'onResolved'>;

/** Once the app has loaded, which is also when its routes can be named. */
export function probeApp(spec: WorkerSpec, link: Probed, beats: Float64Array, routes: string[]): void {
  const { memory } = new Counters(spec.descriptors.counters);
  const { workerId, stage, pool, schedule } = spec.context;
  // One worker reads for all. An app that was given directly is part of the program that this process runs.
  if (workerId === 0 && stage === undefined && !pool && !schedule) {
    new Source(memory, spec.app ? fileURLToPath(spec.app) : process.argv.at(1)).read();
  }
  const names = new RouteNames(memory, routes);
  nameRoutesBy(names);
  installProbe<RequestHead>(spec.descriptors.counters, beats, {
    runningRoute(frames) {
      const head = currentHead() ?? link.running;
      // A function that is written in place takes its name from its key.
      return head?.method ? names.of(head) : frames.find(({ name }) => routes.includes(name))?.name;
    },
    routeOf: (head) => names.of(head),
    onReply: (listener) => (link.onResolved = listener),
    beatsPerReply: 1,
  });
}
