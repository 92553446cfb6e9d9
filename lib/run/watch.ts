// A copy's side of being watched: its counters, and the thread that reports its stalls and serves the admin port.
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import type { IncomingMessage } from 'node:http';
import { clearTimeout, setTimeout } from '../timers.js';
import { Counters } from '../bridge/counters.js';
import { run } from '../bridge/run.js';
import type { Copies } from '../monitoring/advice.js';
import type * as Frames from '../monitoring/frames.js';
import type * as Probe from '../monitoring/probe.js';
import type * as RegExps from '../monitoring/regexps.js';
import type * as Sources from '../monitoring/source.js';
import type * as Watcher from '../monitoring/watcher-thread.js';
import type * as Current from '../node-http/current.js';
import { report } from '../report.js';
import type * as Running from '../runtime/running-request.js';
import type { Program } from './options.js';
import type * as Routes from './routes.js';
import type * as StallRoutes from './stall-routes.js';
import type * as Tally from './tally.js';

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
  private thread: Watcher.WatcherThread | undefined;
  private started = false;
  private diagnoses = false;
  private hasProbe = false;
  private news: ((watcher: Watcher.WatcherThread) => void) | undefined;
  private knownSource: Sources.Source | undefined;
  private knownRequests: StallRoutes.CopyRequests | undefined;
  private figures: Routes.RouteFigures | undefined;

  constructor(
    readonly spec: WatchSpec,
    /** V8 counts each mapping of it as memory of the thread's, and collects garbage for it. So this one is shared. */
    readonly table = new Counters(spec.counters),
  ) {
    this.counters = spec.counters;
    this.block = blockOf(spec.workerId);
    if (spec.metrics !== undefined) this.count(spec.metrics);
  }

  count(metrics: number): void {
    this.spec.metrics = metrics;
    (require('./tally.js') as typeof Tally).count(this.table, metrics, this.block);
  }

  /** Once the program's plan is known. */
  followRoutes(): void {
    if (!this.countsRoutes) return;
    // First, so that a server's routes are known before its first request is counted.
    this.noteRequests();
    this.turnFigures(true);
  }

  /** Until a program listens, it keeps no request waiting. */
  start(): void {
    const { program, workerId, metrics } = this.spec;
    if (workerId === 0 && this.countsRoutes) this.source.read();
    if (this.started) return;
    this.started = true;
    if (program.stallMs > 0 || program.pins.length > 0) this.diagnose();
    else if (metrics !== undefined || workerId > 0) run.startHeartbeat(this.counters, this.block);
    if (workerId === 0 && this.countsRoutes) this.readSourceAgain();
    this.startWatching();
  }

  /** The first use starts it. */
  get watcher(): Watcher.WatcherThread {
    const { WatcherThread } = require('../monitoring/watcher-thread.js') as typeof Watcher;
    if (this.thread) return this.thread;
    this.thread = new WatcherThread({ counters: this.counters }, { beforeTask: () => this.prepareForCommand() });
    this.news?.(this.thread);
    return this.thread;
  }

  /** At once if the watcher runs. Otherwise only the last is told, when it starts. */
  tell(news: (watcher: Watcher.WatcherThread) => void): void {
    if (this.thread) news(this.thread);
    else this.news = news;
  }

  private get countsRoutes(): boolean {
    return this.spec.metrics !== undefined || this.spec.program.model === 'auto';
  }

  private get source(): Sources.Source {
    const { Source } = require('../monitoring/source.js') as typeof Sources;
    return (this.knownSource ??= new Source(this.table.memory, this.spec.program.script));
  }

  private get requests(): StallRoutes.CopyRequests {
    if (this.knownRequests) return this.knownRequests;
    const { CopyRequests } = require('./stall-routes.js') as typeof StallRoutes;
    const requests = new CopyRequests(this.table.memory, this.source, () => this.figures);
    const { pins } = this.spec.program;
    if (pins.length > 0) requests.diagnosis.watchOffloaded(pins, this.table.cell(this.block, 'beat'));
    const { server } = require('../runtime/running-request.js') as typeof Running;
    if (!this.countsRoutes) server.onFollow = (on) => this.turnFigures(on);
    return (this.knownRequests = requests);
  }

  private diagnose(): void {
    if (this.diagnoses) return;
    this.diagnoses = true;
    if (!this.countsRoutes) this.noteRequests();
    run.startHeartbeat(this.counters, this.block);
  }

  /** What a program without stall reports or an admin port is spared until then. */
  private prepareForCommand(): void {
    this.installProbe();
    this.source.read();
  }

  private installProbe(): void {
    if (this.hasProbe) return;
    this.diagnose();
    const beats = this.table.cell(this.block, 'beat');
    (require('../monitoring/probe.js') as typeof Probe).installProbe(this.counters, beats, this.requests.diagnosis);
    this.hasProbe = true;
  }

  /** A command may first ask when the thread is stuck already, and then runs no task. */
  private installProbeOnDemand(): void {
    if (this.hasProbe) return;
    const key = Symbol.for((require('../monitoring/frames.js') as typeof Frames).probeKey(this.counters));
    const { withRegExps } = require('../monitoring/regexps.js') as typeof RegExps;
    const install = (): unknown => {
      this.prepareForCommand();
      const { request } = (require('../node-http/current.js') as typeof Current).current;
      if (request) this.requests.onRequest(request, Reflect.get(request.socket, 'server') as object);
      return Reflect.get(process, key);
    };
    const get = (): unknown => withRegExps(install, () => undefined);
    Object.defineProperty(process, key, { get, configurable: true });
  }

  private noteRequests(): void {
    const note = (message: unknown): void => {
      const { request, server } = message as { request: IncomingMessage; server: object };
      try {
        this.requests.onRequest(request, server);
      } catch {
        // As in startWatching, which says so.
        unsubscribe(REQUEST_START, note);
      }
    };
    subscribe(REQUEST_START, note);
  }

  private turnFigures(on: boolean): void {
    const { routeFigures } = require('./routes.js') as typeof Routes;
    (this.figures ??= routeFigures(this.spec.program, this.spec.workerId, this.table, this.block)).turn(on);
  }

  /** A program may load its routes after it has begun to listen. */
  private readSourceAgain(): void {
    const read = (): void => {
      unsubscribe(REQUEST_START, read);
      this.source.read();
    };
    subscribe(REQUEST_START, read);
  }

  private startWatching(): void {
    const { program, workerId } = this.spec;
    const { model, stallMs, firstExtra, options } = program;
    const context = { model, stage: undefined, workerId };
    const copies: Copies = { spread: firstExtra, sticky: options.sticky !== undefined };
    const moved = workerId >= firstExtra;
    const { counters, block } = this;
    const keeperPid = program.supervisorPid ?? (workerId > 0 ? process.ppid : undefined);
    const worker = { block, context, stallMs, copies, moved, stallFormat: options.stallFormat, keeperPid };
    const thread = { pid: process.pid, threadId: 0, workerId, stage: undefined, pool: moved, counters, block };
    const begin = (): void => {
      clearTimeout(timer);
      unsubscribe(REQUEST_START, begin);
      try {
        if (stallMs > 0) {
          this.installProbe();
          this.watcher.send({ type: 'watch', worker });
        } else this.installProbeOnDemand();
        this.watcher.send({ type: 'offer', offer: { thread } });
      } catch (error) {
        // After setuid, this package's files may be out of reach. The program must go on.
        if (stallMs > 0) report('stalls cannot be reported: %s', (error as Error).message.split('\n')[0]);
      }
    };
    const timer = setTimeout(begin, this.thread ? 0 : START_DELAY_MS).unref();
    // That request may be the one that stalls, and then no timer fires.
    subscribe(REQUEST_START, begin);
  }
}
