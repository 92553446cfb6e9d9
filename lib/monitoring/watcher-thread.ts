// Starts the thread of watcher-main.ts, and talks to it.
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { report } from '../report.js';
import type { Stall } from '../types/server.js';
import type { AdminPlace } from './admin.js';
import type { WorkerList } from './worker-list.js';
import type { WatchedWorker } from './stall-detector.js';
import type * as Tasks from './tasks.js';
import type { WatchdogReport } from './watchdog.js';

export interface WatcherSpec {
  counters: number;
  /** Whether a stall that has ended goes to the main thread, and not to the log. */
  postsStalls?: boolean;
  /** In a worker process, a socket to the supervisor, which then gives the orders and gets every report. */
  supervisorFd?: number;
}

/** What commands can reach through the watcher. What is left out stays as it was. */
export interface Offer {
  /** The one that has started the watcher. */
  thread?: Tasks.ThreadInfo;
  children?: number[];
  addresses?: string[];
}

interface WatcherEvents {
  /** Without it, the watcher writes the reports of stalls itself. */
  onStall?: (stall: Stall) => void;
  beforeTask?: () => void;
}

export type ToWatcher =
  | { type: 'workerList'; workerList: WorkerList }
  | { type: 'admin'; options: AdminPlace; workerList: WorkerList }
  | { type: 'watch'; worker: WatchedWorker }
  /** For a supervised copy, whose clients then get their 504 from the supervisor. */
  | { type: 'killIfStuck'; worker: WatchedWorker }
  | { type: 'offer'; offer: Offer }
  | { type: 'closeAdmin' }
  /** The first two end the reports of stalls. `measure` asks for an `active`. */
  | { type: 'stop' | 'flush' | 'measure' };
export type FromWatcher = WatchdogReport | { type: 'active'; ms: number };
/** `done` answers `admin`, `closeAdmin` and `flush`. */
export type ToMainThread =
  { type: 'done'; url?: string } | { type: 'stall'; stall: Stall } | { type: 'task'; task: Tasks.Task };

/** What the app preloads, such as its tracing, is not for this thread. But the way to the addon is. */
function environment(): NodeJS.ProcessEnv {
  // Under Yarn's Plug'n'Play, it takes a preload to find any package.
  const kept = ['PENTALOOP_PREBUILD', ...(process.versions.pnp ? ['NODE_OPTIONS'] : [])];
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => kept.includes(name)));
}

/** It keeps the process alive only while an answer is awaited. */
export class WatcherThread {
  private readonly thread: Worker;
  private hasEnded = false;
  private asker: { resolve(url: string | undefined): void; reject(error: Error): void } | undefined;

  constructor(spec: Omit<WatcherSpec, 'postsStalls'>, { onStall, beforeTask }: WatcherEvents = {}) {
    const workerData: WatcherSpec = { ...spec, postsStalls: onStall !== undefined };
    this.thread = new Worker(join(__dirname, 'watcher-main.js'), { workerData, execArgv: [], env: environment() });
    this.thread.on('message', (message: ToMainThread) => {
      if (message.type === 'stall') onStall?.(message.stall);
      // eslint-disable-next-line @typescript-eslint/no-require-imports -- only once a command asks for it
      else if (message.type === 'task') void (require('./tasks.js') as typeof Tasks).runTask(message.task, beforeTask);
      else this.asker?.resolve(message.url);
    });
    this.thread.on('error', (error) => {
      if (this.asker) this.asker.reject(error);
      // Nothing would enforce the worker's timeouts, so it has to be replaced.
      else if (spec.supervisorFd !== undefined) throw error;
      else report('stall reports and the admin port have failed: %s', error.stack);
    });
    this.thread.on('exit', () => {
      this.hasEnded = true;
      this.asker?.resolve(undefined);
    });
    this.thread.unref();
  }

  send(message: ToWatcher): void {
    this.thread.postMessage(message);
  }

  /** Resolves with its URL. */
  async openAdmin(options: AdminPlace, workerList: WorkerList): Promise<string> {
    const url = await this.ask({ type: 'admin', options, workerList });
    if (url === undefined) throw new Error('The thread for the admin port has ended');
    return url;
  }

  closeAdmin(): Promise<unknown> {
    return this.ask({ type: 'closeAdmin' });
  }

  /** Resolves once the thread runs, looks for no stalls, and has sent all its reports. */
  flush(): Promise<unknown> {
    return this.ask({ type: 'flush' });
  }

  async close(): Promise<void> {
    await this.thread.terminate();
  }

  /** A thread that has ended has nothing left to flush or close. */
  private ask(message: ToWatcher): Promise<string | undefined> {
    if (this.hasEnded) return Promise.resolve(undefined);
    this.thread.ref();
    this.send(message);
    return new Promise<string | undefined>((resolve, reject) => (this.asker = { resolve, reject })).finally(() => {
      this.asker = undefined;
      this.thread.unref();
    });
  }
}
