import type { Model } from '../types/options.js';

/** Who has which block of counters. It is plain data, so any thread can make a server's figures from it. */
export interface WorkerList {
  model: Model;
  state: 'starting' | 'ready' | 'no workers' | 'no broker' | 'draining';
  /** Workers that cannot start. */
  failing: number;
  /** The blocks of the workers that take what clients bring: not those of a stage, nor of a pool for heavy routes. */
  entryBlocks: number[];
  stallMs: number;
  startedAt: bigint;
  ownLoops: boolean;
  restarts: number;
  /** Those whose sums are the whole server's figures. */
  blocks: number[];
  workers: {
    workerId: number;
    stage: string | undefined;
    pool?: true;
    pid: number;
    block: number; /** Those in which its jobs are counted. */
    blocks: number[];
    restarts: number;
  }[];
  stages: { name: string; workers: number; block: number; restarts: number }[];
  /** The blocks of the workers that are connected to a broker, by their stage. */
  relays: { stage: string; blocks: number[] }[];
  /** The descriptors of those that hold the app's own metrics. */
  /** Under `run` in managed mode, the descriptor of the counters that the loops have to themselves. */
  loopCounters?: number;
  metricTables: number[];
  schedule?: ScheduleFigures[];
}

export interface ScheduleFigures {
  name: string;
  runs: number;
  failures: number;
  skipped: number;
  running: boolean;
  /** Both since 1970. */
  lastSuccessMs: number;
  nextMs: number;
}
