// The copies of a program that the options of `run` ask for.
import type { Pin, StickyKey } from '../bridge/engine.js';
import { stickyKeyOf } from '../supervisor/models/sticky.js';
import { pinsOf } from '../runtime/placement/pins.js';
import { invalidOption } from '../rules.js';
import type { RunOptions } from './options.js';

/** Copies are numbered from 0: first those that traffic is spread over, then the extra ones. */
export interface CopyPlan {
  spread: number;
  /** Those that take offloaded requests. Under `auto`, the last is for routes on trial. */
  extra: number;
  /** Set if a front has to read each request to pick its copy. */
  front: { byRequest: boolean; sticky: StickyKey | undefined } | undefined;
  pins: Pin[];
}

/** Undefined for one copy. */
export function planOf(options: RunOptions, cpus: () => number): CopyPlan | undefined {
  const { model, workers, offload = [], sticky } = options;
  if (model === 'auto' && sticky !== undefined) {
    throw invalidOption('The model auto moves routes between copies, so the option sticky needs another');
  }
  if (model === 'sped' && (sticky !== undefined || ((workers ?? 1) > 1 && offload.length === 0))) {
    throw invalidOption(`The model sped has one copy, so the option ${sticky ? 'sticky' : 'workers'} needs another`);
  }
  const spreads = sticky !== undefined || (model !== undefined && model !== 'sped') || offload.length === 0;
  const spread = spreads ? (workers ?? (sticky !== undefined || (model ?? 'sped') !== 'sped' ? cpus() : 1)) : 1;
  const offloading = offload.length === 0 ? 0 : Math.max(1, ((spreads ? undefined : workers) ?? cpus()) - 1);
  // As under serve: a pool, and one more copy for routes on trial.
  const extra = model === 'auto' ? (workers ?? Math.max(2, cpus())) + 1 : offloading;
  if (spread + extra === 1) return undefined;
  const byRequest = model === 'amped' || model === 'seda';
  const key = sticky === undefined ? undefined : stickyKeyOf(sticky);
  const front = spread > 1 && (byRequest || key) ? { byRequest, sticky: key } : undefined;
  return { spread, extra, front, pins: pinsOf({ offload: [...new Set(offload)] }) };
}
