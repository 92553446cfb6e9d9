import type { StageStats, Stats, WorkerStats } from '../types/server.js';
import type { Generation, StagePlaces } from './generation.js';
import type { Member, Site } from './member.js';

function workerStats({ ledger: { counters }, wiring }: Site, { block, context, runner }: Member): WorkerStats {
  return {
    workerId: context.workerId,
    stage: context.stage,
    pid: runner.pid,
    connections: counters.get(block, 'connections'),
    requests: counters.get(block, wiring.ownLoops ? 'requests' : 'completed'),
    queued: counters.get(block, 'queued'),
    inFlight: counters.get(block, 'inFlight'),
  };
}

function stageStats({ ledger: { counters } }: Site, block: number, workers: number): StageStats {
  return {
    depth: counters.get(block, 'queued'),
    workers,
    completed: counters.get(block, 'completed'),
    refusals: counters.get(block, 'refusals'),
    waitMs: counters.get(block, 'waitMs'),
    serviceMs: counters.get(block, 'serviceMs'),
    batch: counters.get(block, 'batch'),
  };
}

export function readStats(
  site: Site,
  { entry, stages }: Generation,
  places: StagePlaces,
  own: Pick<Stats, 'uptimeMs' | 'restarts'>,
): Stats {
  const { ledger } = site;
  const blockOf = (name: string): number => places.get(name)?.block ?? 0;
  return {
    model: site.settings.model,
    ...own,
    connections: ledger.sum('connections'),
    accepted: ledger.sum('accepted'),
    requests: ledger.sum('requests'),
    statuses: {
      '2xx': ledger.sum('status2xx'),
      '3xx': ledger.sum('status3xx'),
      '4xx': ledger.sum('status4xx'),
      '5xx': ledger.sum('status5xx'),
    },
    refusals: ledger.sum('refusals'),
    timeouts: ledger.sum('timeouts'),
    revoked: ledger.sum('revoked'),
    bufferBytes: ledger.sum('bufferBytes'),
    workers: [entry, ...stages.values()].flatMap((pool) => pool.serving.map((member) => workerStats(site, member))),
    stages: Object.fromEntries(
      [...stages].map(([name, pool]) => [name, stageStats(site, blockOf(name), pool.serving.length)]),
    ),
  };
}
