// A worker's side of a stall report. The watcher has the inspector call this in the middle of the app's code.
import type { Link } from '../runtime/link.js';
import type { WorkerSpec } from '../runtime/messages.js';
import { currentHead } from '../stages/stages.js';
import type { RequestHead } from '../types/app.js';
import { probeKey, type Sample } from './frames.js';
import { appFrames } from './stack.js';

const MAX_ROUTE_CHARS = 200;

const routeOf = ({ method, path }: RequestHead): string => `${method} ${path}`.slice(0, MAX_ROUTE_CHARS);

type Probed = Pick<Link, 'running' | 'onResolved'>;

class Probe {
  private settled = new Set<string>();

  constructor(
    private readonly link: Probed,
    private readonly beats: Float64Array,
    private readonly routes: string[],
  ) {}

  /** Undefined if the stall at `beat` is over, since the stack would then blame other code. */
  sample(beat: number): Sample | undefined {
    if (this.beats[0] !== beat) return undefined;
    const frames = appFrames();
    const head = currentHead() ?? this.link.running;
    // A function that is written in place takes its name from its key.
    const route = head?.method ? routeOf(head) : frames.find(({ name }) => this.routes.includes(name))?.name;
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
      if (this.beats[0] === beat++) this.settled.add(routeOf(head));
      else this.link.onResolved = undefined;
    };
  }
}

export function installProbe(spec: WorkerSpec, link: Probed, beats: Float64Array, routes: string[]): void {
  const key = Symbol.for(probeKey(spec.descriptors.counters));
  Object.defineProperty(globalThis, key, { value: new Probe(link, beats, routes), configurable: true });
}

export function removeProbe(spec: WorkerSpec): void {
  Reflect.deleteProperty(globalThis, Symbol.for(probeKey(spec.descriptors.counters)));
}
