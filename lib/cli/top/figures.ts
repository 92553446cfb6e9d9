// What `pentaloop top` shows, from one look after another. `--json` prints a `Figures` as it is.
import type { KeptStall } from '../../monitoring/recent-stalls.js';
import type { ServerLook } from '../../monitoring/top/look.js';
import type { ThreadLook } from '../../monitoring/top/viewed-thread.js';
import type { Look } from './attachment.js';
import { type RouteRow, RouteWindow } from './route-window.js';

const MOST_STALLS = 20;

export interface WorkerRow {
  workerId: number;
  stage: string | null;
  pool: boolean;
  pid: number;
  /** The share of the time since the last look in which its event loop did not sleep. */
  load: number | null;
  heapBytes: number | null;
  /** Of its process, which threads share. */
  rssBytes: number;
  stuck: { ms: number; route: string | null; location: string | null; inNativeCall: boolean } | null;
}

export interface StallRow {
  time: string;
  ms: number;
  ended: boolean;
  workerId: number;
  stage: string | null;
  route: string | null;
  location: string | null;
}

export interface Figures {
  pid: number;
  time: string;
  /** These three are null while a supervised program is being replaced. */
  model: string | null;
  uptimeMs: number | null;
  stallMs: number | null;
  addresses: string[];
  connections: number;
  /** The time over which the routes' rates, percentiles and shares are taken. */
  windowMs: number;
  /** A very busy thread does not follow requests past an `await`, and charges that work to the next reply. */
  sharesAreEstimates: boolean;
  routes: RouteRow[];
  /** What Node itself serves, such as `port 8443`. Its requests are not in `routes`. */
  uncounted: string[];
  workers: WorkerRow[];
  queues: {
    /** Connections that wait in the kernel. */
    unaccepted: number | null;
    /** Requests that wait for a worker. */
    requests: number;
    refused: number;
    stages: { stage: string; depth: number; waitMs: number; refused: number }[];
  };
  /** The latest first. */
  stalls: StallRow[];
}

const keyOf = ({ pid, threadId }: ThreadLook): string => `${pid} ${threadId}`;

function loadOf(now: ThreadLook, before: ThreadLook | undefined): number | null {
  if (now.idleMs === undefined || before?.idleMs === undefined) return now.stuck ? 1 : null;
  return Math.min(1, Math.max(0, 1 - (now.idleMs - before.idleMs) / (now.atMs - before.atMs)));
}

function workerRow(thread: ThreadLook, before: ThreadLook | undefined, rssBytes: number): WorkerRow {
  const { workerId, stage = null, pool, pid, heapBytes = null, stuck } = thread;
  const { route = null, location = null } = stuck ?? {};
  const held = stuck ? { ms: Math.round(stuck.ms), route, location, inNativeCall: stuck.inNativeCall } : null;
  return { workerId, stage, pool, pid, load: loadOf(thread, before), heapBytes, rssBytes, stuck: held };
}

function stallRow({ beganAtMs, ms, ended, workerId, stage, route, location }: KeptStall): StallRow {
  const time = new Date(beganAtMs).toISOString();
  return { time, ms, ended, workerId, stage: stage ?? null, route: route ?? null, location: location ?? null };
}

const inOrder = (a: WorkerRow, b: WorkerRow): number =>
  (a.stage ?? '').localeCompare(b.stage ?? '') || a.workerId - b.workerId || a.pid - b.pid;

export class Meter {
  private readonly routes = new RouteWindow();
  private threads = new Map<string, ThreadLook>();
  /** They outlast the process that has told of them. */
  private stalls: KeptStall[] = [];

  constructor(private readonly pid: number) {}

  add({ processes, addresses, backlog }: Look): Figures {
    const workers = processes.flatMap(({ threads, rssBytes }) =>
      threads.map((thread) => workerRow(thread, this.threads.get(keyOf(thread)), rssBytes)),
    );
    this.threads = new Map(processes.flatMap(({ threads }) => threads.map((thread) => [keyOf(thread), thread])));
    this.routes.add(processes);
    this.keepStalls(processes.flatMap(({ stalls }) => stalls));
    const servers = processes.flatMap((each) => each.servers);
    const sum = (name: 'connections' | 'queued' | 'refusals'): number =>
      servers.reduce((total, server) => total + server[name], 0);
    const newest: ServerLook | undefined = servers.at(-1);
    const stages = servers.flatMap((server) => Object.entries(server.stages));
    return {
      pid: this.pid,
      time: new Date().toISOString(),
      model: newest?.model ?? null,
      uptimeMs: newest ? Math.round(newest.uptimeMs) : null,
      stallMs: newest?.stallMs ?? null,
      addresses,
      connections: sum('connections'),
      windowMs: Math.round(this.routes.spanMs),
      sharesAreEstimates: [...this.threads.values()].some(({ guesses }) => guesses),
      routes: this.routes.rows(workers.length),
      uncounted: [...new Set([...this.threads.values()].flatMap(({ uncounted }) => uncounted))],
      workers: workers.sort(inOrder),
      queues: {
        unaccepted: backlog ?? null,
        requests: sum('queued'),
        refused: sum('refusals'),
        stages: stages.map(([stage, { depth, waitMs, refusals }]) => ({ stage, depth, waitMs, refused: refusals })),
      },
      stalls: this.stalls.map(stallRow),
    };
  }

  private keepStalls(told: KeptStall[]): void {
    // A copy and its supervisor both tell of a stall, and one of them may not have heard of its end yet.
    const all = [...this.stalls, ...told].sort((a, b) => Number(a.ended) - Number(b.ended));
    const distinct = [...new Map(all.map((stall) => [stall.id, stall])).values()];
    this.stalls = distinct.sort((a, b) => b.beganAtMs - a.beganAtMs).slice(0, MOST_STALLS);
  }
}
