import type { Worker } from 'node:worker_threads';
import { Counters } from '../bridge/counters.js';
import { codedError, packError } from '../errors.js';
import { StallWatch } from '../observe/stall-watch.js';
import { type FromWorker, reportsStalls, type WorkerSpec } from '../runtime/messages.js';

const LONGEST_PERIOD_MS = 250;

/**
 * Enforces `timeouts.handlerMs` on a worker thread, from its parent. Returns a function that stops it.
 *
 * A loop notices a handler that waits too long, and counts an overrun. One that holds the thread may hold the loop
 * too. That shows as a beat that stands still while the thread's idle time does not grow either.
 */
export function watch(worker: Worker, spec: WorkerSpec, report: (message: FromWorker) => void): () => void {
  const { handlerMs } = spec.timeouts;
  if (handlerMs === 0) return () => {};
  const counters = new Counters(spec.descriptors.counters);
  const error = packError(
    codedError('ERR_HANDLER_TIMEOUT', `A handler took longer than timeouts.handlerMs (${handlerMs})`),
  );
  let last = { beat: -1, idle: -1, at: 0 };
  let overran = false;

  const look = (): void => {
    const beat = counters.get(spec.block, 'beat');
    const { idle } = worker.performance.eventLoopUtilization();
    const at = performance.now();
    if (beat !== last.beat || idle !== last.idle) last = { beat, idle, at };
    const stuck = at - last.at >= handlerMs;
    if (stuck) clearInterval(timer);
    if (stuck || (!overran && counters.get(spec.block, 'overruns') > 0)) {
      overran = true;
      report({ type: 'unfit', error: { ...error, stack: undefined }, stuck });
    }
  };
  const timer = setInterval(look, Math.min(LONGEST_PERIOD_MS, Math.max(5, handlerMs / 4))).unref();
  return () => clearInterval(timer);
}

/** Reports the stalls of a worker thread, from its parent. */
export function watchStalls(
  worker: Worker,
  spec: WorkerSpec,
  report: (message: FromWorker) => void,
): StallWatch | undefined {
  const { block, context, descriptors, timeouts } = spec;
  if (!reportsStalls(spec)) return undefined;
  const idleMs = (): number => worker.performance.eventLoopUtilization().idle;
  return new StallWatch(
    { threadId: worker.threadId, idleMs, counters: descriptors.counters, block, context, stallMs: timeouts.stallMs },
    (stall, again) => report({ type: 'stall', stall, again }),
  );
}
