// A worker's side of a stall report. The watcher has the inspector call this in the middle of the app's code.
import { fileURLToPath } from 'node:url';
import { Counters } from '../bridge/counters.js';
import type { Link } from '../runtime/link.js';
import type { WorkerSpec } from '../runtime/messages.js';
import { currentHead } from '../stages/stages.js';
import { probeKey, type Sample } from './frames.js';
import { nameRoutesBy, RouteNames } from './route-names.js';
import { Source } from './source.js';
import { appFrames } from './stack.js';

type Probed = Pick<Link, 'running' | 'onResolved'>;

class Probe {
  private settled = new Set<string>();

  constructor(
    private readonly link: Probed,
    private readonly beats: Float64Array,
    private readonly names: RouteNames,
  ) {}

  /** Undefined if the stall at `beat` is over, since the stack would then blame other code. */
  sample(beat: number): Sample | undefined {
    if (this.beats[0] !== beat) return undefined;
    const { names } = this;
    const frames = appFrames();
    const head = currentHead() ?? this.link.running;
    // A function that is written in place takes its name from its key.
    const route = head?.method ? names.of(head) : frames.find(({ name }) => names.keys.includes(name))?.name;
    this.settled = new Set();
    if (route === undefined) this.noteSettled(beat);
    return { frames, route };
  }

  /** Past an `await`, nothing on the stack names the request. It is taken to be the one that the stall ended. */
  settledRoute(): string | undefined {
    this.link.onResolved = undefined;
    return this.settled.size === 1 ? [...this.settled][0] : undefined;
  }

  private noteSettled(beat: number): void {
    this.link.onResolved = (head) => {
      // Each request that settles beats once. Any other beat means that the thread has gone on to something else.
      if (this.beats[0] === beat++) this.settled.add(this.names.of(head));
      else this.link.onResolved = undefined;
    };
  }
}

/** Once the app has loaded, which is also when its routes can be named. */
export function installProbe(spec: WorkerSpec, link: Probed, beats: Float64Array, routes: string[]): void {
  const { memory } = new Counters(spec.descriptors.counters);
  const { workerId, stage, pool, schedule } = spec.context;
  // One worker reads for all. An app that was given directly is part of the program that this process runs.
  if (workerId === 0 && stage === undefined && !pool && !schedule) {
    new Source(memory, spec.app ? fileURLToPath(spec.app) : process.argv.at(1)).read();
  }
  const names = new RouteNames(memory, routes);
  nameRoutesBy(names);
  const key = Symbol.for(probeKey(spec.descriptors.counters));
  Object.defineProperty(globalThis, key, { value: new Probe(link, beats, names), configurable: true });
}

export function removeProbe(spec: WorkerSpec): void {
  Reflect.deleteProperty(globalThis, Symbol.for(probeKey(spec.descriptors.counters)));
}
