// Finds stalls from another thread, so that the worker pays nothing for it. A worker is stalled while its beat stands
// still and its event loop does not sleep either.
import { setTimeout as sleep } from 'node:timers/promises';
import { Counters } from '../bridge/counters.js';
import { host } from '../bridge/host.js';
import type { InitContext } from '../types/app.js';
import type { Stall } from '../types/server.js';
import type { ServeOptions } from '../types/options.js';
import { adviceFor, type Setting } from './advice.js';
import { askProbe } from './evaluate.js';
import { type LateFinding, locationOf, type Sample, SourceMaps, stackOf } from './frames.js';
import { every } from './ticker.js';

/** Waking the watcher is all that an idle server does, so it looks as seldom as it can. */
const LOOKS_PER_THRESHOLD = 2;
const LONGEST_PERIOD_MS = 250;
/** The beats that one request on a new connection takes to reach its handler. */
const QUIET_BEATS = 4;
const BRISK_BEATS = 100;
/** The stack is taken at this share of the threshold, so that a stall just past it has one too. */
const SAMPLE_AT = 0.75;
/** A stall may never end, so from this length on it is also reported while it lasts. */
const LONG_MS = 2000;
/** So many tries are made to catch a stall between two regular expressions. */
const MOST_SAMPLES = 16;
const ASK_MS = 50;
const MOST_ASKS = 40;

export interface WatchedWorker extends Setting {
  block: number;
  context: Pick<InitContext, 'model' | 'stage' | 'workerId'>;
  /** Either is off at 0. */
  stallMs: number;
  handlerMs?: number;
  /** For the reports that the watcher's thread writes itself. */
  stallFormat?: ServeOptions['stallFormat'];
  /** A process that outlives this one, and remembers its stalls. */
  keeperPid?: number;
}

/** With what only its own process knows. */
export interface WatchedThread extends WatchedWorker {
  counters: number;
  /** Node's number for the thread. */
  threadId: number;
  /** How long its event loop has slept. */
  idleMs(): number;
}

/** The time since the worker was last seen to move. */
interface Stretch {
  beat: number;
  idleMs: number;
  since: number;
  /** An estimate of how long before `since` it began. */
  leadMs: number;
  /** As much of that as counts towards the threshold. */
  creditMs: number;
  /** How much of it the watcher saw. When the whole process is suspended, it sees nothing. */
  seenMs: number;
  times: ReturnType<typeof host.threadTimes>;
  sampling?: Promise<unknown>;
  sample?: Sample;
  /** The sample has none of the app's code: a thread that waited for a CPU may not have got that far. */
  early?: boolean;
  counted?: boolean;
}

export class StallDetector {
  private readonly counters: Counters;
  private readonly periodMs: number;
  private readonly maps = new SourceMaps();
  private readonly stopLooking: () => void;
  private extraLook: NodeJS.Timeout | undefined;
  private stopped = false;
  private reporting: Promise<unknown> = Promise.resolve();
  private lookedAt = performance.now();
  private stretch: Stretch = { beat: -1, idleMs: 0, since: 0, leadMs: 0, creditMs: 0, seenMs: 0, times: undefined };

  constructor(
    private readonly worker: WatchedThread,
    /** `again` says that this stall was reported while it lasted. */
    private readonly onStall: (stall: Stall, again: boolean) => void,
  ) {
    this.counters = new Counters(worker.counters);
    this.periodMs = Math.min(LONGEST_PERIOD_MS, Math.ceil(worker.stallMs / LOOKS_PER_THRESHOLD));
    this.stopLooking = every(this.periodMs, () => this.look());
  }

  /** Reports a stall that is under way, since it may be why the worker has to go. Resolves after that. */
  stop(): Promise<unknown> {
    if (this.stopped) return this.reporting;
    this.stopped = true;
    if (this.stretch.sampling) this.look();
    if (this.stretch.sample && !this.stretch.counted) this.judge(performance.now(), false);
    this.stopLooking();
    clearTimeout(this.extraLook);
    return this.reporting;
  }

  /** For how long the worker has not moved. Undefined if it has since the last look. */
  stillMs(): number | undefined {
    const { beat, idleMs, since, leadMs } = this.stretch;
    const isStill = beat === this.counters.get(this.worker.block, 'beat') && idleMs === this.worker.idleMs();
    return isStill ? performance.now() - since + leadMs : undefined;
  }

  private look(): void {
    const { worker, stretch } = this;
    const beat = this.counters.get(worker.block, 'beat');
    const idleMs = worker.idleMs();
    const now = performance.now();
    const before = this.lookedAt;
    const seenMs = Math.min(now - before, 2 * this.periodMs);
    this.lookedAt = now;
    clearTimeout(this.extraLook);
    if (beat === stretch.beat && idleMs === stretch.idleMs) return this.onStill(now, seenMs);

    // Something began or ended since the last look. In a worker that also slept, it took all the time awake.
    const sleptMs = idleMs - stretch.idleMs;
    const edgeMs = sleptMs > 0 ? Math.max(0, Math.min(seenMs, now - before - sleptMs)) : seenMs / 2;
    if (stretch.sampling) this.judge(before + edgeMs, true);
    // Other work may have taken that time, but hardly in a worker that was this quiet.
    const quiet = sleptMs > 0 && beat - stretch.beat <= QUIET_BEATS;
    const creditMs = quiet ? Math.min(edgeMs, worker.stallMs / 4) : 0;
    // Asking the kernel is the dearest part of a look. For a worker at full speed it can wait until that stands still.
    const times = edgeMs > 1 && beat - stretch.beat < BRISK_BEATS ? this.times() : undefined;
    this.stretch = { beat, idleMs, since: now, leadMs: edgeMs, creditMs, seenMs: 0, times };
  }

  private onStill(now: number, seenMs: number): void {
    const { stretch, worker } = this;
    stretch.seenMs += seenMs;
    stretch.times ??= this.times();
    const heldMs = stretch.seenMs + stretch.creditMs;
    if (heldMs >= SAMPLE_AT * worker.stallMs && (!stretch.sampling || (stretch.early && !stretch.counted)))
      stretch.sampling = this.sample(stretch);
    if (heldMs < worker.stallMs) {
      const dueMs = (stretch.sampling ? 1 : SAMPLE_AT) * worker.stallMs - heldMs;
      this.extraLook = setTimeout(() => this.look(), Math.ceil(dueMs)).unref();
    } else if (!stretch.counted && heldMs >= Math.max(LONG_MS, 2 * worker.stallMs)) {
      this.judge(now, false);
    }
  }

  private async sample(stretch: Stretch): Promise<void> {
    stretch.early = false;
    for (let left = MOST_SAMPLES; left > 0; left--) {
      const sample = await askProbe<Sample>(this.worker, 'sample', stretch.beat);
      const early = sample !== undefined && locationOf(sample.frames) === undefined;
      if (!sample || (early && left < MOST_SAMPLES)) return;
      stretch.sample = sample;
      stretch.early = early;
      if (early || !sample.isPartial || this.stopped) return;
    }
  }

  private judge(until: number, ended: boolean): void {
    const { stretch, worker } = this;
    const runnable = !ended && host.isRunnable(this.systemId());
    const [from, to] = [stretch.times, this.times()];
    // Time for which the thread was ready to run, and got no CPU, is not the app's doing. The kernel tells of such a
    // wait only when it ends, so a thread that may be in one is judged by the time that it has run.
    let ownMs = stretch.seenMs;
    if (from && to) ownMs = runnable ? to.ranMs - from.ranMs : ownMs - (to.waitedMs - from.waitedMs);
    const again = stretch.counted === true;
    if (!again) {
      if (ownMs + stretch.creditMs < worker.stallMs) return;
      this.counters.cell(worker.block, 'stalls')[0]++;
      stretch.counted = true;
    }
    const waited = from !== undefined && to !== undefined && to.ranMs - from.ranMs < ownMs / 4;
    const ms = Math.round(until - stretch.since + stretch.leadMs);
    this.reporting = this.describe(stretch, ms, ended, waited).then((stall) => this.onStall(stall, again));
  }

  private async describe(stretch: Stretch, ms: number, ended: boolean, waited: boolean): Promise<Stall> {
    if (ended) await stretch.sampling;
    const { sample } = stretch;
    const late = sample?.isLate && ended ? await this.lateFinding(stretch.beat) : undefined;
    const finding = late ?? sample ?? { route: undefined, variables: [], shared: false };
    const frames = await this.maps.apply(late?.frames ?? sample?.frames ?? []);
    const { context } = this.worker;
    return {
      ms,
      ended,
      workerId: context.workerId,
      stage: context.stage,
      route: finding.route,
      location: locationOf(frames),
      stack: stackOf(frames),
      advice: adviceFor(frames, waited, finding, this.worker),
    };
  }

  /** The probe gives up by itself. It is asked again and again, since an open session would hold up an exit. */
  private async lateFinding(beat: number): Promise<LateFinding | undefined> {
    for (let asked = 0; asked < MOST_ASKS; asked++) {
      const finding = await askProbe<LateFinding | null>(this.worker, 'late', beat);
      if (finding !== null || this.stopped) return finding ?? undefined;
      await sleep(ASK_MS, undefined, { ref: false });
    }
    return undefined;
  }

  private times(): Stretch['times'] {
    return host.threadTimes(this.systemId());
  }

  private systemId(): number {
    return this.counters.get(this.worker.block, 'threadId');
  }
}
