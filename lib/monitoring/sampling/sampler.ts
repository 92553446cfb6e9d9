// Samples the calling thread with V8's profilers. A step may be taken in the middle of the program's code.
import type { HeapProfiler, Profiler } from 'node:inspector';
import { performance } from 'node:perf_hooks';
import { nowMs } from '../../bridge/clock.js';
import { host } from '../../bridge/host.js';
import { routeRegistry } from '../../bridge/route-registry.js';
import type { Job } from '../../runtime/link.js';
import { enter, type Followed, leave, runningRequest, server, type Through } from '../../runtime/running-request.js';
import type { Target } from '../callback-request.js';
import type { Call } from '../control.js';
import type { Diagnosis } from '../diagnosis.js';
import { newSession, postNow } from '../evaluate.js';
import { diagnosisOf } from '../probe.js';
import type { ThreadInfo } from '../tasks.js';
import { renameAddonCalls, showAddonCall } from './addon-name.js';
import { CallTree } from './call-tree.js';
import { Owner, type Recording, type SamplingOrder, type SamplingStep, type StepResult } from './recording.js';
import { markOf, SeenRoutes } from './route-marks.js';
import { Timeline } from './timeline.js';

const { nextTick } = process;
/** A step may interrupt Node just as it has found its queue of ticks empty. After a tick added there, it runs no more. */
const afterCallback = (work: () => void): void => void Promise.resolve(work).then(nextTick);

const HEAP_INTERVAL_BYTES = 128 * 1024;

/** The job of a stage, which nothing else follows. */
type StageWork = Followed & { owner: number };

/** Each sample costs the server, and some thousands put a share within a point or two. */
const intervalMs = (durationMs: number): number => (durationMs <= 5000 ? 2 : Math.max(4, durationMs / 15_000));

function times(): { atMs: number; idleMs: number; ranMs: number; waitedMs: number } {
  return { atMs: nowMs(), idleMs: performance.nodeTiming.idleTime, ...routeRegistry.ownTimes() };
}

class Sampler {
  private readonly session = newSession();
  private readonly routes: SeenRoutes;
  private readonly timeline: Timeline;
  private readonly asked: ReturnType<typeof times>;
  private readonly from: ReturnType<typeof times>;

  constructor(
    readonly order: SamplingOrder,
    private readonly diagnosis: Diagnosis,
  ) {
    const { requests } = diagnosis;
    this.routes = new SeenRoutes(requests);
    this.timeline = new Timeline(requests, (request) => this.ownerOf(request));
    requests.readSource?.();
    const called = requests.called([]);
    if (called) this.timeline.note(this.routes.named(called.name));
    this.session.connect();
    postNow(this.session, 'Profiler.enable');
    postNow(this.session, 'Profiler.setSamplingInterval', {
      interval: Math.round(1000 * intervalMs(order.durationMs)),
    });
    this.asked = times();
    postNow(this.session, 'Profiler.start');
    this.from = times();
    if (order.allocations)
      postNow(this.session, 'HeapProfiler.startSampling', { samplingInterval: HEAP_INTERVAL_BYTES });
    host.sleepThroughSampling(true);
    requests.callThrough(this.through);
    afterCallback(() => {
      if (active !== this) return;
      process.on('exit', discard);
      this.timeline.start(order.durationMs);
    });
  }

  record(): Recording {
    const [asked, from, to] = [this.asked, this.from, times()];
    // This collects the garbage first.
    const heap =
      this.order.allocations && postNow<HeapProfiler.StopSamplingReturnType>(this.session, 'HeapProfiler.stopSampling');
    showAddonCall(intervalMs(this.order.durationMs));
    const { profile } = postNow<Profiler.StopReturnType>(this.session, 'Profiler.stop');
    renameAddonCalls(profile.nodes);
    const routes = this.routes.names();
    const tree = new CallTree(this.diagnosis.handlers, routes);
    const calls = tree.addProfile(profile.nodes);
    const ownerAt = this.timeline.reader();
    // V8's clock is Node's, except on a system where only one of them counts the time of a suspension.
    const startMs = profile.startTime / 1000;
    let atMs = startMs > asked.atMs - 1 && startMs <= from.atMs ? startMs : asked.atMs;
    const samples: Recording['samples'] = [];
    profile.samples?.forEach((id, at) => {
      const sinceLastUs = profile.timeDeltas?.[at] ?? 0;
      atMs += sinceLastUs / 1000;
      if (at > 0 && atMs > from.atMs && atMs < to.atMs) samples.push([calls.get(id) ?? -1, ownerAt(atMs), sinceLastUs]);
    });
    const alive = heap ? tree.addHeap(heap.profile.head) : [];
    return {
      routes,
      functions: tree.functions,
      calls: tree.calls,
      samples,
      alive,
      followedMs: this.timeline.totalsMs(routes.length),
      durationMs: to.atMs - from.atMs,
      intervalMs: intervalMs(this.order.durationMs),
      idleMs: to.idleMs - from.idleMs,
      ranMs: to.ranMs - from.ranMs,
      waitedMs: to.waitedMs - from.waitedMs,
      pauseMs: from.atMs - asked.atMs - (from.waitedMs - asked.waitedMs),
    };
  }

  close(): void {
    this.diagnosis.requests.callThrough(undefined);
    // It stops whichever profiler still runs.
    this.session.disconnect();
    host.sleepThroughSampling(false);
    afterCallback(() => {
      this.timeline.stop();
      process.off('exit', discard);
    });
  }

  private readonly through: Through = (method, url, call, first, second, job) => {
    // What a stage does for a timer has a blank request.
    if (!method) return call(first, second);
    const owner = this.routes.of(method, url);
    if (!job || !server.following || runningRequest()) return markOf(owner)(call, first, second);
    const work: StageWork = {
      owner,
      route: -1,
      get done(): boolean {
        return job.done === true;
      },
    };
    enter(work);
    try {
      return markOf(owner)(call, first, second);
    } finally {
      leave();
    }
  };

  private ownerOf(request: Followed): number {
    const { owner, head, method, url } = request as Partial<StageWork & Target & Job>;
    if (owner !== undefined) return owner;
    if (head) return this.routes.of(head.method, head.path);
    return method && url ? this.routes.of(method, url) : Owner.Unknown;
  }
}

let active: Sampler | undefined;
/** A stuck thread is asked for a step twice, and may get the second at any time. */
const taken = new Set<string>();

function discard(): void {
  active = void active?.close();
}

/** Undefined if the step has been taken already. */
export function takeStep({ step, order }: SamplingStep, diagnosis: Diagnosis): StepResult | undefined {
  if (taken.has(`${step} ${order.id}`)) return undefined;
  taken.add(`${step} ${order.id}`).add(`begin ${order.id}`);
  if (step === 'begin') {
    discard();
    active = new Sampler(order, diagnosis);
    return {};
  }
  if (active?.order.id !== order.id) return {};
  try {
    return step === 'record' ? { recording: active.record() } : {};
  } finally {
    discard();
  }
}

export function task({ args, send }: Call, { counters }: ThreadInfo): void {
  const diagnosis = diagnosisOf(counters);
  if (!diagnosis) throw new Error('Its app has yet to load');
  // The time that V8 takes is no route's.
  diagnosis.requests.stopwatch()?.setAside();
  send(takeStep(args as SamplingStep, diagnosis));
}
