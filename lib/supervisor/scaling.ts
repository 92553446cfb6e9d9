// Keeps pools at the size that their load asks for.
import type { Counters } from '../bridge/counters.js';
import type { Acceptor } from '../bridge/engine.js';
import { SPARES } from './own-loops.js';
import type { Pool } from './pool.js';
import { PoolController } from './pool-controller.js';
import type { SupervisedWorker } from './supervised-worker.js';

export const STAGE_SAMPLE_MS = 100;
export const SPARE_CHECK_MS = 1000;
/** A process beyond the spares is retired once it has had no connection for this long. */
const UNUSED_MS = 10_000;

/** Returns the function to call every STAGE_SAMPLE_MS. `block` has the stage's counters. */
export function stageScaler(pool: Pool, min: number, counters: Counters, block: number): () => void {
  const controller = new PoolController(min, pool.max);
  const lastActiveMs = new WeakMap<SupervisedWorker, number>();
  let last = { atMs: performance.now(), refusals: counters.get(block, 'refusals') };
  return () => {
    const { serving, size } = pool;
    const now = { atMs: performance.now(), refusals: counters.get(block, 'refusals') };
    let busy = 0;
    for (const worker of serving) {
      const activeMs = worker.runner.activeMs?.();
      if (activeMs === undefined) continue;
      busy += (activeMs - (lastActiveMs.get(worker) ?? activeMs)) / (now.atMs - last.atMs);
      lastActiveMs.set(worker, activeMs);
    }
    const pressed = counters.get(block, 'queued') > 0 || now.refusals > last.refusals;
    last = now;
    const wanted = controller.next({ atMs: now.atMs, workers: size, starting: size - serving.length, pressed, busy });
    for (let count = size; count < wanted; count++) pool.grow();
    // A worker that still has work could be ended with it, when its grace runs out.
    const idle = serving.filter((worker) => counters.get(worker.block, 'inFlight') === 0).reverse();
    for (const worker of idle.slice(0, Math.max(0, size - wanted))) pool.shrink(worker);
  };
}

/** Keeps a lock-step pool ahead of its connections. */
export function keepSpares(pool: Pool, acceptor: Acceptor): void {
  const surplus = acceptor.surplus();
  // A pool with a slot that cannot be filled is as large as it will get.
  const stalled = pool.size > pool.serving.length + pool.coming;
  for (let count = surplus + pool.coming; count < SPARES && !stalled; count++) pool.grow();
  const unused = pool.serving.filter((worker) => acceptor.freeForMs(worker.block) > UNUSED_MS);
  for (const worker of unused.slice(0, Math.max(0, surplus - SPARES))) pool.shrink(worker);
  acceptor.setFull((pool.size >= pool.max || stalled) && pool.coming === 0);
}
