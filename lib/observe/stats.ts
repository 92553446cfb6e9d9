import type { Counters } from '../bridge/counters.js';
import type { Gauge, Total } from '../bridge/layout.js';
import type { StageStats, Stats, WorkerStats } from '../types/server.js';
import type { Roster } from './roster.js';

export const STATUS_CLASSES = ['2xx', '3xx', '4xx', '5xx'] as const;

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

/** A remote stage's jobs also wait in its relay, for a node that has room. */
export function backlogOf(counters: Counters, { relays }: Roster, name: string): number {
  const blocks = relays.find(({ stage }) => stage === name)?.blocks ?? [];
  return blocks.reduce((sum, block) => sum + counters.get(block, 'backlog'), 0);
}

function stageStats(
  counters: Counters,
  roster: Roster,
  { name, block, workers, restarts }: Roster['stages'][number],
): StageStats {
  return {
    depth: counters.get(block, 'queued') + backlogOf(counters, roster, name),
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
    stages: Object.fromEntries(roster.stages.map((stage) => [stage.name, stageStats(counters, roster, stage)])),
  };
}
