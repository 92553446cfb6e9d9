// The last stalls that this thread has heard of, for `pentaloop top`.
import type { Stall } from '../types/server.js';

const MOST_KEPT = 20;

export interface KeptStall extends Pick<Stall, 'ms' | 'ended' | 'workerId' | 'stage' | 'route' | 'location'> {
  /** The same for the report of a stall that lasts, and for that of its end. */
  id: string;
  /** Since 1970. */
  beganAtMs: number;
}

const kept = new Map<string, KeptStall>();
let count = 0;

export const recentStalls = (): KeptStall[] => [...kept.values()];

export function keepStall(stall: KeptStall): void {
  kept.set(stall.id, stall);
  if (kept.size > MOST_KEPT) kept.delete([...kept.keys()][0]);
}

/** `again` says that it was reported while it lasted. */
export function noteStall({ ms, ended, workerId, stage, route, location }: Stall, again: boolean): KeptStall {
  const isOfWorker = (each: KeptStall): boolean => !each.ended && each.workerId === workerId && each.stage === stage;
  const earlier = again ? recentStalls().findLast(isOfWorker) : undefined;
  const { id, beganAtMs } = earlier ?? { id: `${process.pid}.${count++}`, beganAtMs: Date.now() - ms };
  const stall = { id, beganAtMs, ms, ended, workerId, stage, route, location };
  keepStall(stall);
  return stall;
}
