import type { Counters } from '../bridge/counters.js';
import type { Gauge, Total } from '../bridge/layout.js';
import type { Model } from '../types/options.js';
import type { StageStats, Stats, WorkerStats } from '../types/server.js';
import type { Generation, StagePlaces } from './generation.js';
import type { Site } from './member.js';

export const STATUS_CLASSES = ['2xx', '3xx', '4xx', '5xx'] as const;

/** Who has which block of counters. It is plain data, so any thread can make a server's figures from it. */
export interface Roster {
  model: Model;
  state: 'starting' | 'ready' | 'no workers' | 'draining';
  startedAt: bigint;
  ownLoops: boolean;
  restarts: number;
  /** Those whose sums are the whole server's figures. */
  blocks: number[];
  workers: { workerId: number; stage: string | undefined; pid: number; block: number; restarts: number }[];
  stages: { name: string; workers: number; block: number; restarts: number }[];
}

/** What a server remembers beyond its counters. */
export class History {
  private readonly startedAt = process.hrtime.bigint();
  private readonly restarts = new Map<string | undefined, Map<number, number>>();

  noteRestart(workerId: number, stage: string | undefined): void {
    const ofStage = this.restarts.get(stage) ?? new Map<number, number>();
    this.restarts.set(stage, ofStage.set(workerId, (ofStage.get(workerId) ?? 0) + 1));
  }

  roster(site: Site, current: Generation | undefined, places: StagePlaces, draining: boolean): Roster {
    const pools = current ? [current.entry, ...current.stages.values()] : [];
    const working = pools.at(0)?.serving.length ? 'ready' : 'no workers';
    return {
      model: site.settings.model,
      state: draining ? 'draining' : current ? working : 'starting',
      startedAt: this.startedAt,
      ownLoops: site.wiring.ownLoops,
      restarts: [...this.restarts.keys()].reduce((sum, stage) => sum + this.restartsOf(stage), 0),
      blocks: site.ledger.blocks,
      workers: pools
        .flatMap((pool) => pool.serving)
        .map(({ block, context: { workerId, stage }, runner: { pid } }) => {
          return { workerId, stage, pid, block, restarts: this.restarts.get(stage)?.get(workerId) ?? 0 };
        }),
      stages: [...(current?.stages ?? [])].map(([name, { serving }]) => {
        return { name, workers: serving.length, block: places.get(name)?.block ?? 0, restarts: this.restartsOf(name) };
      }),
    };
  }

  private restartsOf(stage: string | undefined): number {
    return [...(this.restarts.get(stage)?.values() ?? [])].reduce((sum, count) => sum + count, 0);
  }
}

function workerStats(counters: Counters, ownLoops: boolean, { block, ...own }: Roster['workers'][number]): WorkerStats {
  return {
    ...own,
    connections: counters.get(block, 'connections'),
    requests: counters.get(block, ownLoops ? 'requests' : 'completed'),
    queued: counters.get(block, 'queued'),
    inFlight: counters.get(block, 'inFlight'),
    stalls: counters.get(block, 'stalls'),
  };
}

function stageStats(counters: Counters, { block, workers, restarts }: Roster['stages'][number]): StageStats {
  return {
    depth: counters.get(block, 'queued'),
    workers,
    completed: counters.get(block, 'completed'),
    refusals: counters.get(block, 'refusals'),
    stalls: counters.get(block, 'stalls'),
    restarts,
    waitMs: counters.get(block, 'waitMs'),
    serviceMs: counters.get(block, 'serviceMs'),
    batch: counters.get(block, 'batch'),
  };
}

export function readStats(counters: Counters, roster: Roster): Stats {
  const sum = (name: Total | Gauge): number => counters.sum(roster.blocks, name);
  return {
    model: roster.model,
    uptimeMs: Number(process.hrtime.bigint() - roster.startedAt) / 1e6,
    connections: sum('connections'),
    accepted: sum('accepted'),
    requests: sum('requests'),
    statuses: { '2xx': sum('status2xx'), '3xx': sum('status3xx'), '4xx': sum('status4xx'), '5xx': sum('status5xx') },
    refusals: sum('refusals'),
    timeouts: sum('timeouts'),
    revoked: sum('revoked'),
    stalls: sum('stalls'),
    restarts: roster.restarts,
    bufferBytes: sum('bufferBytes'),
    workers: roster.workers.map((worker) => workerStats(counters, roster.ownLoops, worker)),
    stages: Object.fromEntries(roster.stages.map((stage) => [stage.name, stageStats(counters, stage)])),
  };
}
