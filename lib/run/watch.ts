// A copy's side of being watched: its counters, and the thread that reports its stalls and serves the admin port.
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { join } from 'node:path';
import { clearTimeout, setTimeout } from 'node:timers';
import type { Worker } from 'node:worker_threads';
import { Counters } from '../bridge/counters.js';
import { run } from '../bridge/run.js';
import type { Roster } from '../observe/roster.js';
import type * as Sources from '../observe/source.js';
import { report } from '../report.js';
import type { AdminOptions } from '../types/options.js';
import type { Program } from './options.js';
import type * as Probe from './probe.js';
import type * as Routes from './routes.js';
import type * as Tally from './tally.js';
import type { ToWatcher } from './watcher-main.js';

export interface WatchSpec {
  program: Program;
  workerId: number;
  /** The descriptor of the table that all copies share. */
  counters: number;
  /** That of the program's own metrics. Without an admin port there is none, and requests are not counted either. */
  metrics: number | undefined;
}

/** A thread takes some tens of milliseconds of CPU to start, which the end of the program's own start should not wait for. */
const START_DELAY_MS = 30;
const REQUEST_START = 'http.server.request.start';

export const blockOf = (workerId: number): number => workerId + 1;

/* eslint-disable @typescript-eslint/no-require-imports -- each is loaded when it is needed */
export class Watch {
  readonly counters: number;
  readonly block: number;
  private thread: Worker | undefined;
  private started = false;
  private knownSource: Sources.Source | undefined;

  constructor(readonly spec: WatchSpec) {
    this.counters = spec.counters;
    this.block = blockOf(spec.workerId);
    if (spec.metrics !== undefined) this.count(spec.metrics);
  }

  count(metrics: number): void {
    this.spec.metrics = metrics;
    (require('./tally.js') as typeof Tally).count(this.counters, metrics, this.block);
  }

  /** Once the program's plan is known. */
  followRoutes(): void {
    const { program, workerId } = this.spec;
    if (!this.countsRoutes) return;
    (require('./routes.js') as typeof Routes).followRoutes(program, workerId, this.counters, this.block);
  }

  /** Resolves with its URL. */
  async openAdmin(admin: AdminOptions, roster: Roster): Promise<string> {
    const thread = this.post({ admin, roster });
    thread.ref();
    const [answer] = (await once(thread, 'message')) as [{ url: string } | { message: string; code: string }];
    thread.unref();
    if ('url' in answer) return answer.url;
    throw Object.assign(new Error(answer.message), answer);
  }

  tell(roster: Roster): void {
    this.post({ roster });
  }

  /** Until a program listens, it keeps no request waiting. */
  start(): void {
    const { program, workerId, metrics } = this.spec;
    if (workerId === 0 && this.countsRoutes) this.source.read();
    if (this.started) return;
    this.started = true;
    if (program.stallMs > 0 || metrics !== undefined || workerId > 0) run.startHeartbeat(this.counters, this.block);
    if (workerId === 0 && this.countsRoutes) this.readSourceAgain();
    if (program.stallMs > 0) this.reportStalls();
  }

  private get countsRoutes(): boolean {
    return this.spec.metrics !== undefined || this.spec.program.model === 'auto';
  }

  private get source(): Sources.Source {
    const { Source } = require('../observe/source.js') as typeof Sources;
    return (this.knownSource ??= new Source(new Counters(this.counters).memory, this.spec.program.script));
  }

  /** A program may load its routes after it has begun to listen. */
  private readSourceAgain(): void {
    const read = (): void => {
      unsubscribe(REQUEST_START, read);
      this.source.read();
    };
    subscribe(REQUEST_START, read);
  }

  private reportStalls(): void {
    const begin = (): void => {
      clearTimeout(timer);
      unsubscribe(REQUEST_START, begin);
      (require('./probe.js') as typeof Probe).installProbe(this.counters, this.block, this.source);
      this.post({ stalls: true });
    };
    const timer = setTimeout(begin, this.thread ? 0 : START_DELAY_MS).unref();
    // That request may be the one that stalls, and then no timer fires.
    subscribe(REQUEST_START, begin);
  }

  private post(message: ToWatcher): Worker {
    this.thread ??= this.startThread();
    this.thread.postMessage(message);
    return this.thread;
  }

  private startThread(): Worker {
    const { Worker } = require('node:worker_threads') as typeof import('node:worker_threads');
    // What the program preloads, such as its tracing, is not for this thread. But the choice of the addon is.
    const { PENTALOOP_PREBUILD } = process.env;
    const env = PENTALOOP_PREBUILD ? { PENTALOOP_PREBUILD } : {};
    const thread = new Worker(join(__dirname, 'watcher-main.js'), { workerData: this.spec, execArgv: [], env });
    thread.on('error', (error) => report('stall reports and the admin port have failed: %s', error.stack));
    thread.unref();
    return thread;
  }
}
