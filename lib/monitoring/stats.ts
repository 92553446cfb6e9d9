import { Counters } from '../bridge/counters.js';
import type { Gauge, Total } from '../bridge/layout.js';
import type { StageStats, Stats, WorkerStats } from '../types/server.js';
import type { WorkerList } from './worker-list.js';
import { routeStats } from './routes.js';

export const STATUS_CLASSES = ['2xx', '3xx', '4xx', '5xx'] as const;

/** A worker `answers` all the requests of its loop, or else it is known by its jobs. */
function workerStats(
  counters: Counters,
  answers: boolean,
  { block, blocks, ...own }: WorkerList['workers'][number],
): WorkerStats {
  return {
    ...own,
    connections: counters.get(block, 'connections'),
    requests: counters.sum(blocks, answers ? 'requests' : 'completed'),
    queued: counters.sum(blocks, 'queued'),
    inFlight: counters.sum(blocks, 'inFlight'),
    stalls: counters.get(block, 'stalls'),
  };
}

/** A remote stage's jobs also wait in its relay, for a node that has room. */
export function backlogOf(counters: Counters, { relays }: WorkerList, name: string): number {
  const blocks = relays.find(({ stage }) => stage === name)?.blocks ?? [];
  return blocks.reduce((sum, block) => sum + counters.get(block, 'backlog'), 0);
}

function stageStats(
  counters: Counters,
  workerList: WorkerList,
  { name, block, workers, restarts }: WorkerList['stages'][number],
): StageStats {
  return {
    depth: counters.get(block, 'queued') + backlogOf(counters, workerList, name),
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

let mapped: Counters | undefined;

/** In managed mode, the loops count in a table of their own. This is for the process that has the descriptor. */
export const loopsOf = ({ loopCounters }: WorkerList): Counters | undefined =>
  loopCounters === undefined ? undefined : (mapped ??= new Counters(loopCounters));

export const inLoops = (loops: Counters | undefined, name: Total | Gauge): number =>
  loops?.sum([...Array(loops.get(0, 'blocks')).keys()], name) ?? 0;

export function readStats(counters: Counters, workerList: WorkerList, loops = loopsOf(workerList)): Stats {
  const sum = (name: Total | Gauge): number => counters.sum(workerList.blocks, name);
  const withLoops = (name: Total | Gauge): number => sum(name) + inLoops(loops, name);
  const answers = workerList.ownLoops && !workerList.workers.some(({ pool }) => pool);
  return {
    model: workerList.model,
    uptimeMs: Number(process.hrtime.bigint() - workerList.startedAt) / 1e6,
    connections: withLoops('connections'),
    accepted: withLoops('accepted'),
    requests: sum('requests'),
    statuses: { '2xx': sum('status2xx'), '3xx': sum('status3xx'), '4xx': sum('status4xx'), '5xx': sum('status5xx') },
    refusals: withLoops('refusals'),
    timeouts: withLoops('timeouts'),
    revoked: sum('revoked'),
    stalls: sum('stalls'),
    restarts: workerList.restarts,
    bufferBytes: withLoops('bufferBytes'),
    workers: workerList.workers.map((worker) => workerStats(counters, answers, worker)),
    stages: Object.fromEntries(workerList.stages.map((stage) => [stage.name, stageStats(counters, workerList, stage)])),
    routes: routeStats(counters),
  };
}
