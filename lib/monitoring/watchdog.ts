import { setTimeout as sleep } from 'node:timers/promises';
import { Counters } from '../bridge/counters.js';
import { codedError, packError } from '../errors.js';
import { type FromWorker, reportsStalls, type WorkerSpec } from '../runtime/messages.js';
import type { ThreadInfo } from './tasks.js';
import { StallDetector, type WatchedThread, type WatchedWorker } from './stall-detector.js';

export type WatchdogReport = Extract<FromWorker, { type: 'stall' | 'unfit' }>;

const LONGEST_PERIOD_MS = 250;
/** A stall's report may need an answer from a thread that gives none. */
const LAST_REPORT_MS = 200;

/** A stage's workers are also asked how busy they are. */
export const needsWatching = (spec: WorkerSpec): boolean =>
  reportsStalls(spec) || spec.timeouts.handlerMs > 0 || spec.context.stage !== undefined;

export function watchedWorker(spec: WorkerSpec): WatchedWorker {
  const { model, stage, workerId, pool } = spec.context;
  const stallMs = reportsStalls(spec) ? spec.timeouts.stallMs : 0;
  return {
    block: spec.block,
    context: { model, stage, workerId },
    stallMs,
    moved: pool,
    handlerMs: spec.timeouts.handlerMs,
  };
}

/** Undefined for a relay, which runs no handlers. */
export function threadInfoOf(spec: WorkerSpec, threadId: number): ThreadInfo | undefined {
  const { context, block, descriptors } = spec;
  const { workerId, stage, pool = false } = context;
  if (spec.relay) return undefined;
  return { pid: process.pid, threadId, workerId, stage, pool, counters: descriptors.counters, block };
}

/** Reports the stalls of the thread that runs an app, and enforces `timeouts.handlerMs`, from another thread. */
export class Watchdog {
  private stalls: StallDetector | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly thread: WatchedThread,
    private readonly report: (message: WatchdogReport) => void,
  ) {}

  /** Once the worker has started, as `init` may block. */
  start(): void {
    const { stallMs, handlerMs } = this.thread;
    if (handlerMs) this.timeHandlers(handlerMs);
    if (stallMs === 0) return;
    this.stalls = new StallDetector(this.thread, (stall, again) => this.report({ type: 'stall', stall, again }));
  }

  stillMs(): number | undefined {
    return this.stalls?.stillMs();
  }

  /** Once it has been told to stop, as `dispose` may block too. Resolves after the last report. */
  async stopStalls(): Promise<void> {
    if (this.stalls) await Promise.race([this.stalls.stop(), sleep(LAST_REPORT_MS, undefined, { ref: false })]);
  }

  stop(): void {
    clearInterval(this.timer);
    void this.stalls?.stop();
  }

  /**
   * A loop notices a handler that waits too long, and counts an overrun. One that holds the thread may hold the loop
   * too. That shows as a beat that stands still while the thread's idle time does not grow either.
   */
  private timeHandlers(handlerMs: number): void {
    const { block } = this.thread;
    const counters = new Counters(this.thread.counters);
    const text = `A handler took longer than timeouts.handlerMs (${handlerMs})`;
    const error = { ...packError(codedError('ERR_HANDLER_TIMEOUT', text)), stack: undefined };
    let last = { beat: -1, idleMs: -1, at: 0 };
    let overran = false;
    const look = (): void => {
      const now = { beat: counters.get(block, 'beat'), idleMs: this.thread.idleMs(), at: performance.now() };
      if (now.beat !== last.beat || now.idleMs !== last.idleMs) last = now;
      if (now.at - last.at >= handlerMs) {
        clearInterval(this.timer);
        void this.stopStalls().then(() => this.report({ type: 'unfit', error, stuck: true }));
      } else if (!overran && counters.get(block, 'overruns') > 0) {
        overran = true;
        this.report({ type: 'unfit', error, stuck: false });
      }
    };
    this.timer = setInterval(look, Math.min(LONGEST_PERIOD_MS, Math.max(5, handlerMs / 4))).unref();
  }
}
