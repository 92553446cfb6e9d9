// What /metrics serves.
import type { Counters } from '../bridge/counters.js';
import type { Gauge, Total } from '../bridge/layout.js';
import { ofApp } from './app-metrics.js';
import { histogram, type Labels, metric, type Series } from './exposition.js';
import { readinessOf } from './readiness.js';
import type { WorkerList } from './worker-list.js';
import { ofRoutes } from './routes.js';
import { ofSchedule } from './schedule-metrics.js';
import { backlogOf, inLoops, loopsOf, readStats, STATUS_CLASSES } from './stats.js';

function ofServer(counters: Counters, workerList: WorkerList): string[] {
  const stats = readStats(counters, workerList);
  const { ready, stuck } = readinessOf(counters, workerList);
  const statuses = STATUS_CLASSES.map((status): [Labels, number] => [{ status }, stats.statuses[status]]);
  return [
    metric('info', 'Always 1, with the model as a label.', [[{ model: stats.model }, 1]]),
    metric('ready', '1 while /readyz succeeds.', Number(ready)),
    metric('uptime_seconds', 'Time since the server started.', stats.uptimeMs / 1000),
    metric('workers', 'Workers that take work, those of stages included.', stats.workers.length),
    metric('workers_failing', 'Workers that cannot start.', workerList.failing),
    metric('workers_stuck', 'Workers that have not yielded for 5 s, or for timeouts.stallMs if that is longer.', stuck),
    metric('requests_total', 'HTTP requests answered, and TCP messages handled.', stats.requests),
    metric('responses_total', 'HTTP replies, by class of status.', statuses),
    histogram('request_duration_seconds', "From reading an HTTP request's head to the start of its reply.", [
      [{}, counters.durations(workerList.blocks, 'replyTimes')],
    ]),
    metric('connections', 'Open connections.', stats.connections),
    metric('connections_accepted_total', 'Connections accepted.', stats.accepted),
    metric('connections_waited_total', 'Connections that found every process of mp taken.', counters.get(0, 'waited')),
    metric(
      'access_log_dropped_total',
      'Lines that the access log has lost.',
      counters.sum(workerList.blocks, 'droppedLines'),
    ),
    metric('buffer_bytes', 'Buffer memory in use.', stats.bufferBytes),
    metric('refusals_total', 'Requests and connections turned away by a limit or by a stage.', stats.refusals),
    metric('timeouts_total', 'Timeouts of connections and of handlers.', stats.timeouts),
    metric('revoked_total', 'Requests taken back from a busy worker.', stats.revoked),
    metric('stalls_total', 'Times that a worker did not yield for timeouts.stallMs.', stats.stalls),
    metric('restarts_total', 'Workers replaced because they died or overran.', stats.restarts),
  ];
}

function ofCache(counters: Counters, workerList: WorkerList): string[] {
  const sum = (name: Total | Gauge): number =>
    counters.sum(workerList.blocks, name) + inLoops(loopsOf(workerList), name);
  return [
    metric('cache_hits_total', 'Requests that the cache has answered.', sum('cacheHits')),
    metric('cache_misses_total', 'GET and HEAD requests that the cache has passed on.', sum('cacheMisses')),
    metric('cache_bytes', 'Memory that the cache uses.', sum('cacheBytes')),
  ];
}

/** What workers and stages have alike. */
function ofEach(
  counters: Counters,
  kind: string,
  all: Series<{ blocks: number[]; restarts: number; backlog?: number }>,
): string[] {
  // To the loop, the jobs that wait in a relay have begun.
  const read = (name: Gauge, sign: number): Series<number> =>
    all.map(([labels, { blocks, backlog = 0 }]) => [labels, Math.max(0, counters.sum(blocks, name) + sign * backlog)]);
  return [
    histogram(
      `${kind}_job_duration_seconds`,
      `From queueing a job for the ${kind} to its end there.`,
      all.map(([labels, { blocks }]) => [labels, counters.durations(blocks, 'jobTimes')]),
    ),
    metric(`${kind}_queue_depth`, `Jobs that wait for the ${kind}.`, read('queued', 1)),
    metric(`${kind}_in_flight`, `Jobs that the ${kind} has begun and not finished.`, read('inFlight', -1)),
    metric(
      `${kind}_restarts_total`,
      'Workers replaced because they died or overran.',
      all.map(([labels, { restarts }]) => [labels, restarts]),
    ),
  ];
}

function ofWorkers(counters: Counters, { workers, ownLoops }: WorkerList): string[] {
  const all = workers.map((each): [Labels, typeof each] => [{ stage: each.stage ?? '', worker: each.workerId }, each]);
  const read = (name: Total | Gauge, more?: Labels): Series<number> =>
    all.map(([labels, { block }]) => [{ ...labels, ...more }, counters.get(block, name)]);
  const common = [
    ...ofEach(counters, 'worker', all),
    metric('worker_stalls_total', 'Times that the worker did not yield for timeouts.stallMs.', read('stalls')),
  ];
  if (!ownLoops) return common;
  const statuses = STATUS_CLASSES.flatMap((status) => read(`status${status}`, { status }));
  return [
    ...common,
    metric('worker_responses_total', "HTTP replies of the worker's loop, by class of status.", statuses),
    metric('worker_connections', "Open connections of the worker's loop.", read('connections')),
    metric('worker_buffer_bytes', "Buffer memory in use by the worker's loop.", read('bufferBytes')),
    metric('worker_refusals_total', "Requests and connections that the worker's loop turned away.", read('refusals')),
  ];
}

function ofStages(counters: Counters, workerList: WorkerList): string[] {
  const stages = workerList.stages.map((each) => ({ ...each, backlog: backlogOf(counters, workerList, each.name) }));
  const all = stages.map((each): [Labels, typeof each] => [{ stage: each.name }, each]);
  const connected: Series<number> = workerList.relays.map(({ stage, blocks }) => [
    { stage },
    Number(blocks.some((block) => counters.get(block, 'offline') === 0)),
  ]);
  const read = (name: Total): Series<number> => all.map(([labels, { block }]) => [labels, counters.get(block, name)]);
  const sizes: Series<number> = all.map(([labels, { workers }]) => [labels, workers]);
  return [
    ...ofEach(
      counters,
      'stage',
      all.map(([labels, stage]) => [labels, { ...stage, blocks: [stage.block] }]),
    ),
    metric('stage_workers', 'Workers of the stage.', sizes),
    metric('stage_refusals_total', 'Jobs that the stage turned away.', read('refusals')),
    metric('stage_stalls_total', "Stalls of the stage's workers.", read('stalls')),
    ...(connected.length > 0
      ? [metric('broker_connected', '1 while the relay of the stage has a broker.', connected)]
      : []),
  ];
}

export function toMetrics(counters: Counters, workerList: WorkerList): string {
  return [ofServer, ofCache, ofWorkers, ofStages, ofRoutes, ofSchedule, ofApp]
    .flatMap((part) => part(counters, workerList))
    .join('');
}
