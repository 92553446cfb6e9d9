import type { EventEmitter } from 'node:events';
import type { Model } from './options.js';

export interface Server extends EventEmitter<ServerEvents> {
  /** 0 on a Unix socket. */
  readonly port: number;
  /** Such as `http://localhost:3000`, `tcp://localhost:3000` or `unix:/run/app.sock`. With `tls`: `https`, `tls`. */
  readonly url: string;
  /** Such as `http://127.0.0.1:9100`, with the option `admin`. */
  readonly adminUrl: string | undefined;
  readonly model: Model;
  /** Reads shared counters, so it works while every worker is stuck. */
  stats(): Stats;
  /**
   * Starts workers on the app's present code, and resolves once they take all new work. The old ones finish
   * theirs meanwhile. If the new code fails to load, this rejects and the old code keeps serving.
   */
  reload(): Promise<void>;
  /** Stops accepting, gives unfinished work `graceMs`, and resolves when every worker has ended. */
  close(options?: { graceMs?: number }): Promise<void>;
}

export interface ServerEvents {
  /** A worker died or overran `timeouts.handlerMs`, and is being replaced. */
  restart: [{ workerId: number; stage: string | undefined; error: Error }];
  /** A worker did not yield for `timeouts.stallMs`. The log leaves repeats out, but each one is emitted. */
  stall: [Stall];
  /** Under `auto`, a route has moved. */
  route: [RouteMove];
  /** Workers keep dying (`ERR_CRASH_LOOP`), and the server is closing. Without a listener: exit code 1. */
  error: [Error];
  close: [];
}

export interface RouteMove {
  /** As in `stats().routes`. */
  route: string;
  place: 'loop' | 'pool';
}

export interface Stall {
  /** How long it lasted, or has lasted so far. */
  ms: number;
  /** A stall of two seconds is reported while it lasts, and again if it ends. */
  ended: boolean;
  workerId: number;
  stage: string | undefined;
  /** Such as `GET /users/:id`, if the HTTP request is known. It has no value from the path. */
  route: string | undefined;
  /** The innermost `file:line:column` of the app's own code. */
  location: string | undefined;
  /** Source-mapped. Empty if none was caught. */
  stack: string;
  advice: string;
}

/** Counts run from the server's start, and include workers that have ended. */
export interface Stats {
  model: Model;
  uptimeMs: number;
  /** Open now. */
  connections: number;
  accepted: number;
  /** HTTP requests answered, and TCP and WebSocket messages handled. */
  requests: number;
  statuses: Record<'2xx' | '3xx' | '4xx' | '5xx', number>;
  /** Requests and connections turned away by a limit or by a stage. */
  refusals: number;
  timeouts: number;
  /** Requests taken back from a busy worker. */
  revoked: number;
  stalls: number;
  restarts: number;
  /** Buffer memory in use. */
  bufferBytes: number;
  /** Those that are serving. */
  workers: WorkerStats[];
  /** Empty except under `seda`. */
  stages: Record<string, StageStats>;
  /** Those that have had a reply: at most 512. */
  routes: RouteStats[];
}

export interface RouteStats {
  /** A key of the app's `routes`, a pattern of `offload` or `inline`, a shape such as `GET /users/:id`, or `other`. */
  route: string;
  /** Where its next request runs. Only under `auto`, or with `offload`. */
  place?: 'loop' | 'pool';
  requests: number;
  statuses: Record<'2xx' | '3xx' | '4xx' | '5xx', number>;
  /** From reading the head to the start of the reply, summed over its requests. */
  durationMs: number;
  /** For how long they have held a worker's thread, summed likewise. */
  heldMs: number;
}

export interface WorkerStats {
  /** From 0, within its stage. */
  workerId: number;
  /** Undefined for a worker that takes requests. */
  stage: string | undefined;
  /** Set for a worker of the pool that the loops share. */
  pool?: true;
  pid: number;
  /** 0 when the worker's loop runs on another thread. */
  connections: number;
  /** Since this worker started, as with `stalls`. */
  requests: number;
  /** Work that waits for it. */
  queued: number;
  /** Work that it has begun. */
  inFlight: number;
  stalls: number;
  /** Of the workers that had this `workerId` before it. */
  restarts: number;
}

export interface StageStats {
  /** Work that waits. */
  depth: number;
  workers: number;
  completed: number;
  refusals: number;
  stalls: number;
  restarts: number;
  /** Recent means, of the wait and of the work. */
  waitMs: number;
  serviceMs: number;
  /** How much work a worker is handed at once. */
  batch: number;
}
