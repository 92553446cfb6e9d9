// A process's answers to `pentaloop top`. It gives running totals when it is asked, so nothing piles up here for a
// command that has stopped reading, and any number of commands can look on.
import { once } from 'node:events';
import { nowMs } from '../../bridge/clock.js';
import { Counters } from '../../bridge/counters.js';
import type { Stats } from '../../types/server.js';
import type { Call } from '../control.js';
import { type HandlerThread, handlerThreads, parts } from '../reach.js';
import { type KeptStall, recentStalls } from '../recent-stalls.js';
import { type RouteTotals, routeTotals } from '../routes.js';
import { inLoops, readStats } from '../stats.js';
import type { WorkerList } from '../worker-list.js';
import { type ThreadLook, ViewedThread } from './viewed-thread.js';

/** Of the process that keeps a server's counters. Under `--supervise`, each release has its own. */
export interface ServerLook extends Pick<Stats, 'model' | 'uptimeMs' | 'connections' | 'refusals' | 'stages'> {
  counters: number;
  /** On the clock that all processes share. */
  atMs: number;
  stallMs: number;
  /** Work that waits for a worker. */
  queued: number;
  routes: RouteTotals[];
}

export interface ProcessLook {
  pid: number;
  rssBytes: number;
  threads: ThreadLook[];
  servers: ServerLook[];
  stalls: KeptStall[];
}

const viewed = new Map<HandlerThread, ViewedThread>();
/** By descriptor. Mapping them for each look would leave much to the garbage collector. */
const mapped = new WeakMap<object, Map<number, Counters>>();
let viewers = 0;

function countersOf(owner: object, fd: number): Counters {
  const all = mapped.get(owner) ?? new Map<number, Counters>();
  const counters = all.get(fd) ?? new Counters(fd);
  mapped.set(owner, all.set(fd, counters));
  return counters;
}

/** Threads come and go with reloads and crashes. */
function review(): void {
  const wanted = viewers > 0 ? handlerThreads() : [];
  for (const [thread, view] of viewed) if (!wanted.includes(thread) && viewed.delete(thread)) view.leave();
  for (const thread of wanted) {
    if (!viewed.has(thread)) viewed.set(thread, new ViewedThread(thread, countersOf(thread, thread.info.counters)));
  }
}

function lookAtServer(owner: object, list: WorkerList, fd: number): ServerLook {
  const counters = countersOf(owner, fd);
  const loops = list.loopCounters === undefined ? undefined : countersOf(owner, list.loopCounters);
  const { model, uptimeMs, connections, refusals, stages, workers } = readStats(counters, list, loops);
  return {
    counters: fd,
    atMs: nowMs(),
    model,
    uptimeMs,
    stallMs: list.stallMs,
    connections,
    refusals,
    queued: workers.reduce(
      (sum, { stage, queued }) => sum + (stage === undefined ? queued : 0),
      inLoops(loops, 'queued'),
    ),
    stages,
    routes: routeTotals(counters),
  };
}

/** The threads keep figures for as long as any such call lasts. */
export async function attach({ send, signal }: Call): Promise<void> {
  if (signal.aborted) return;
  viewers++;
  review();
  send('attached');
  await once(signal, 'abort');
  viewers--;
  review();
}

export async function look({ send }: Call): Promise<void> {
  review();
  const threads = await Promise.all([...viewed.values()].map((view) => view.look()));
  const servers = [...parts].flatMap((part) => {
    const workers = part.workers?.();
    return workers ? lookAtServer(part, workers.list, workers.counters) : [];
  });
  const rssBytes = process.memoryUsage.rss();
  send({ pid: process.pid, rssBytes, threads, servers, stalls: recentStalls() } satisfies ProcessLook);
}
