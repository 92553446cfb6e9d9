// Measures exactly how long a request holds its thread, in whichever callback or after whichever `await`. That takes
// an async hook, which slows every promise of the thread. So the hook is on only while a request is traced, and on
// the loops only suspects are.
import { createHook, executionAsyncResource } from 'node:async_hooks';
import { performance, PerformanceObserver, type PerformanceEntry } from 'node:perf_hooks';
import { clearInterval, setImmediate, setInterval } from '../../timers.js';
import { MAX_ROUTES, type OwnTimes, routeRegistry } from '../../bridge/route-registry.js';
import { enableOwnHook } from '../async-context.js';
import { type Tracing, LONG_MS, type Timed } from '../stopwatch.js';
import type { Classifier } from './classifier.js';

const SWEEP_MS = 10;
/** A stream or a long poll is followed for no longer. */
const LONGEST_TRACE_MS = 10_000;
/** The thread's times take some microseconds to read, so stretches that begin within this share a reading. */
const SAME_READING_MS = 0.5;

const TRACE = Symbol('pentaloop.trace');

/** The requests that have begun on this thread and have not ended, if it is a loop's. */
export type Waiting = () => Iterable<{ readonly route?: number }>;

type Reading = OwnTimes & { at: number };
type Resource = { [TRACE]?: Trace };

interface Trace {
  readonly route: number;
  /** Until there is a verdict on it. */
  open: boolean;
  beganAt: number;
  /** Its present stretch: in which callback of the event loop, from which reading, and how long so far. */
  turn: number;
  reading: Reading;
  heldMs: number;
  /** Long ones, of which the collector may yet turn out to be the cause. */
  stretches: { from: number; to: number; ms: number }[];
}

const readTimes = (): Reading => ({ ...routeRegistry.ownTimes(), at: performance.now() });

/** The time for which the thread had no CPU and wanted one. If it never slept, that includes a hypervisor's pauses. */
function lostMs(from: Reading, to: Reading): number {
  const neverSlept = to.sleeps !== undefined && to.sleeps === from.sleeps;
  return neverSlept ? to.at - from.at - (to.ranMs - from.ranMs) : to.waitedMs - from.waitedMs;
}

function overlapMs(from: number, to: number, { startTime, duration }: PerformanceEntry): number {
  return Math.max(0, Math.min(to, startTime + duration) - Math.max(from, startTime));
}

export class Tracer implements Tracing {
  private readonly hook = createHook({
    init: (_id, _type, _trigger, resource: Resource) => {
      if (this.current) resource[TRACE] = this.current;
    },
    before: () => this.onCallback(executionAsyncResource()),
    after: () => this.switchTo(this.outer.pop()),
  });
  private readonly collector = new PerformanceObserver((list) => this.collections.push(...list.getEntries()));
  /** By route. The first request on a thread compiles its code and loads its modules, so it is no evidence. */
  private readonly warm = new Uint8Array(MAX_ROUTES);
  private readonly outer: (Trace | undefined)[] = [];
  private readonly traces = new Map<Timed, Trace>();
  /** Those with a long stretch since the last sweep, and the routes that have left the loops over them. */
  private readonly accused = new Set<Trace>();
  private readonly diverted: number[] = [];
  private collections: PerformanceEntry[] = [];
  private current: Trace | undefined = undefined;
  private since = 0;
  private turn = 0;
  private reading = readTimes();
  private sweeper: NodeJS.Timeout | undefined;

  constructor(
    private readonly classifier: Classifier,
    private readonly waiting: Waiting,
  ) {}

  get tracing(): boolean {
    return this.sweeper !== undefined;
  }

  begin(request: Timed): void {
    const { route } = request;
    if (this.warm[route] === 0) return void (this.warm[route] = 1);
    if (!this.classifier.wants(route)) return;
    if (!this.sweeper) this.start();
    const { reading } = this;
    const trace = { route, open: true, beganAt: performance.now(), turn: -1, reading, heldMs: 0, stretches: [] };
    this.traces.set(request, trace);
    this.switchTo(trace);
  }

  resume(request: Timed): void {
    if (this.sweeper) this.switchTo(this.traces.get(request));
  }

  /** A callback that has lost its request's context, as in a pool of connections, is known by its reply. */
  onReply(request: Timed): void {
    const trace = this.sweeper && !this.current ? this.traces.get(request) : undefined;
    if (!trace) return;
    this.beginStretch(trace);
    this.current = trace;
    this.switchTo(undefined);
  }

  end(): void {
    if (this.current) this.switchTo(undefined);
  }

  onLong(route: number, certain: boolean): void {
    const suspects = new Set([route]);
    if (!certain) for (const job of this.waiting()) suspects.add(job.route ?? route);
    for (const suspect of suspects) if (suspect >= 0) this.classifier.suspect(suspect);
  }

  private start(): void {
    this.outer.length = 0;
    this.collector.observe({ type: 'gc' });
    this.sweeper = setInterval(() => this.accused.size > 0 || this.sweep(), SWEEP_MS).unref();
    enableOwnHook(this.hook);
  }

  /** Microtasks continue a stretch, since nothing else gets its turn between them. */
  private onCallback(resource: Resource): void {
    if (this.outer.length === 0 && !(resource instanceof Promise)) this.turn++;
    const own = resource[TRACE];
    this.outer.push(this.current);
    this.switchTo(own?.open ? own : this.current);
    if (!this.current) this.since = performance.now();
  }

  private switchTo(next: Trace | undefined): void {
    const { current } = this;
    if (next === current) return;
    this.current = undefined;
    let now = performance.now();
    if (current && (current.heldMs += now - this.since) > LONG_MS) now = this.examine(current);
    if (next && next.turn !== this.turn) {
      if (now - this.reading.at > SAME_READING_MS) now = (this.reading = readTimes()).at;
      this.beginStretch(next);
    }
    this.since = now;
    this.current = next;
  }

  private beginStretch(trace: Trace): void {
    trace.turn = this.turn;
    trace.reading = this.reading;
    trace.heldMs = 0;
  }

  /** Returns the time. */
  private examine(trace: Trace): number {
    const [from, to] = [trace.reading, (this.reading = readTimes())];
    trace.reading = to;
    trace.heldMs = Math.max(0, trace.heldMs - lostMs(from, to));
    if (trace.heldMs <= LONG_MS) return to.at;
    trace.stretches.push({ from: from.at, to: to.at, ms: trace.heldMs });
    trace.heldMs = 0;
    this.accuse(trace);
    return to.at;
  }

  private accuse(trace: Trace): void {
    // Node tells of a collection just before its next immediates.
    if (this.accused.size === 0) setImmediate(() => this.sweep());
    const slowSamples = [...this.accused.add(trace)].filter(({ route }) => route === trace.route).length;
    if (trace.open && this.classifier.divert(trace.route, slowSamples)) this.diverted.push(trace.route);
  }

  /** Gives the judge what has become known, in the order of the requests. */
  private sweep(): void {
    const collections = this.collections.concat(this.collector.takeRecords());
    const isLong = ({ from, to, ms }: Trace['stretches'][number]): boolean =>
      collections.reduce((rest, collection) => rest - overlapMs(from, to, collection), ms) > LONG_MS;
    const now = performance.now();
    for (const [request, trace] of this.traces) {
      const { route, done } = request;
      if (trace.stretches.splice(0).some(isLong)) this.classifier.onHeavy(route);
      else if (done || now - trace.beganAt > LONGEST_TRACE_MS) this.classifier.onQuick(route);
      else continue;
      trace.open = false;
      this.traces.delete(request);
    }
    this.collections = [];
    this.accused.clear();
    for (const route of this.diverted.splice(0)) this.classifier.endDiversion(route);
    if (this.traces.size > 0) return;
    this.hook.disable();
    this.collector.disconnect();
    clearInterval(this.sweeper);
    this.sweeper = this.current = undefined;
  }
}
