import { EventEmitter } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { codedError, stackOf } from '../errors.js';
import type { WorkerList } from '../monitoring/worker-list.js';
import { readinessOf } from '../monitoring/readiness.js';
import { readStats } from '../monitoring/stats.js';
import { reportMove } from '../runtime/placement/tracing.js';
import { report } from '../report.js';
import { invalidOption } from '../rules.js';
import { invalidApp } from '../runtime/check-app.js';
import type { Manifest } from '../runtime/messages.js';
import { borrowStderr, outputDrained } from '../runtime/output.js';
import { RELAY } from '../stages/origin.js';
import type { Model, ServeOptions } from '../types/options.js';
import type { RouteMove, Server, ServerEvents, Stall, Stats } from '../types/server.js';
import { openBus, type ServerBus } from './bus.js';
import { CounterBlocks } from './counter-blocks.js';
import { openDicts } from './dicts.js';
import { Generation, type StagePlaces } from './generation.js';
import { History } from './history.js';
import { Listeners } from './listeners.js';
import { localRunner } from './local-runner.js';
import { MetricTables } from './metric-tables.js';
import { Observer } from './observer.js';
import { checkCloseOptions } from './options.js';
import { OwnLoops } from './own-loops.js';
import { spawnProcess } from './process/process-runner.js';
import type { StartRunner } from './runner.js';
import type { Scheduler } from './schedule/scheduler.js';
import { ReleaseLink } from './release-link.js';
import { type NodeSettings, resolveSettings, type Settings } from './settings.js';
import { SharedLoop } from './shared-loop.js';
import { Spares } from './watch/spares.js';
import type { ServerParts } from './supervised-worker.js';
import { type Patience, serverClosed, Supervisor } from './supervisor.js';
import { spawnThread } from './thread-runner.js';

const MEMORY_IS_PER_WORKER =
  'memory is per worker: each has its own copy of the app, with its own variables and timers';

/** In a form that does not depend on how the manifest has travelled. */
function protocolOf({ tcp }: Manifest): unknown {
  return tcp && { ...tcp, delimiter: [...tcp.delimiter] };
}

/** A release that starts for the first time has no `sources`, and so runs what is on disk. */
type Code = Pick<ServerParts, 'settings' | 'sources'>;

/** What the commands see of a server. */
export interface Supervised extends Server {
  readonly supervisor: Pick<Supervisor, 'obey' | 'limit'>;
  /** For systemd's watchdog: whether every worker that takes requests is. */
  isStuck(): boolean;
}

/** Owns an app's listeners, and what all its workers share. No request passes through it. */
class AppServer extends EventEmitter<ServerEvents> implements Supervised {
  readonly supervisor: Supervisor<Code>;
  readonly model: Model;
  readonly port: number;
  url = '';
  adminUrl: string | undefined;
  readonly #parts: ServerParts;
  readonly #listeners: Listeners;
  readonly #bus: ServerBus;
  readonly #places: StagePlaces = new Map();
  readonly #generations = new Set<Generation>();
  readonly #history = new History();
  readonly #observer = new Observer(
    () => this.#workerList(),
    (stall) => this.emit('stall', stall),
    {
      children: () => [...this.#parts.workers].map(({ runner }) => runner.pid),
      addresses: () => [String(this.port || (this.#parts.settings.options.path ?? ''))].filter(Boolean),
    },
  );
  readonly #returnStderr = borrowStderr();
  readonly #spares: Spares | undefined;
  #graceEndsAt = Infinity;
  #current!: Generation;
  #scheduler: Scheduler | undefined;
  #closed: Promise<void> | undefined;

  constructor(settings: Settings, listeners: Listeners) {
    super();
    const { plan, url, options, model } = settings;
    this.model = model;
    this.port = listeners.port;
    this.#listeners = listeners;
    const counterBlocks = new CounterBlocks();
    counterBlocks.counters.cell(0, 'keepAliveMs')[0] = options.socket?.keepAliveMs ?? 0;
    this.#bus = openBus(settings);
    const metrics = new MetricTables(!url);
    const named = { ...this.#bus.descriptors, metrics: metrics.fd };
    const loops =
      plan.io === 'thread'
        ? new SharedLoop(settings, listeners, counterBlocks, named)
        : new OwnLoops(plan, listeners, counterBlocks, () => this.#current?.meetDemand());
    const spawn = plan.isolation === 'process' ? spawnProcess : spawnThread;
    const start: StartRunner = (spec, events) => spawn().run(spec, events);
    if (settings.watchList) this.#spares = new Spares(settings.watchList, spawn);
    const startRunner = url ? (this.#spares?.start ?? start) : localRunner(options.app);
    const dicts = openDicts(options.shared, named);
    const onStall = this.#onStall.bind(this);
    const onMove = this.#onMove.bind(this);
    this.#parts = {
      settings,
      counterBlocks,
      loops,
      startRunner,
      named,
      dicts,
      metrics,
      workers: new Set(),
      onStall,
      onMove,
    };
    const link = ReleaseLink.find();
    const releases = {
      isStopping: () => this.#closed !== undefined,
      servingCode: () => this.#current.parts,
      codeOnDisk: () => ({ settings: link?.follow(settings) ?? settings }),
      start: (code: Code, patience: Patience) => this.#startWorkers(code, patience),
      endAll: () => this.#endWorkers(),
      resume: (code: Code) => this.#startWorkers(code).catch((cause: Error) => this.#onCrashLoop(cause)),
    };
    this.supervisor = new Supervisor<Code>(releases, settings.timeouts.graceMs, link);
  }

  static async start(settings: Settings, listeners: Listeners): Promise<AppServer> {
    const server = new AppServer(settings, listeners);
    try {
      server.adminUrl = await server.#observer.open(settings, server.#parts.counterBlocks);
      await server.#startWorkers({ settings });
      server.#observer.refresh();
    } catch (error) {
      await server.close({ graceMs: 0 });
      throw error;
    }
    const { tcp, stages } = server.#current.manifest;
    server.url = listeners.url(settings.tls ? (tcp ? 'tls' : 'https') : tcp ? 'tcp' : 'http');
    const sized = Object.keys(stages).filter((name) => stages[name].sized);
    if (sized.length > 0 && !settings.plan.stagePools) {
      const notice = 'under %s, these stages run in the calling worker, and have their own only under seda: %s';
      report(notice, settings.model, sized.join(', '));
    }
    return server;
  }

  stats(): Stats {
    return readStats(this.#parts.counterBlocks.counters, this.#workerList());
  }

  isStuck(): boolean {
    return readinessOf(this.#parts.counterBlocks.counters, this.#workerList()).text === 'stuck';
  }

  reload(): Promise<void> {
    if (!this.#parts.settings.url) return Promise.reject(invalidOption("To be reloaded, app must be a module's path"));
    return this.supervisor.reload();
  }

  async close(options: { graceMs?: number } = {}): Promise<void> {
    checkCloseOptions(options, '');
    const { workers, settings, loops } = this.#parts;
    if (!this.#closed) {
      for (const generation of this.#generations) generation.disband();
      this.#scheduler?.stop();
      // A loop that stops retires its workers once it is idle, but a node has work to come for as long as its relay has.
      const relays = settings.node ? [...workers].filter(({ context }) => context.stage === RELAY) : [];
      if (relays.length === 0) loops.stop();
      else void Promise.all(relays.map(({ ended }) => ended)).then(() => loops.stop());
      this.#spares?.close();
      this.#closed = this.#finish();
      this.#observer.refresh();
    }
    // A second call can shorten the grace.
    const graceMs = options.graceMs ?? settings.timeouts.graceMs;
    this.#graceEndsAt = Math.min(this.#graceEndsAt, performance.now() + graceMs);
    for (const worker of workers) worker.leave(true, graceMs);
    return this.#closed;
  }

  async #finish(): Promise<void> {
    const { workers, loops, counterBlocks } = this.#parts;
    // A thread that is starting has yet to duplicate its listeners, and must not find other files under their numbers.
    // One that is still loading will not be told to start.
    const starting = [...workers].flatMap((worker) => worker.starting ?? []);
    if (starting.length > 0) await Promise.all(starting);
    this.#listeners.close();
    await Promise.all([...workers].map((worker) => worker.ended));
    await this.#observer.close();
    loops.close();
    counterBlocks.close();
    this.#bus.close();
    this.#parts.dicts.detach();
    this.#parts.metrics.close();
    await outputDrained(() => this.#graceEndsAt);
    this.#returnStderr();
    // After any 'error' that has caused this.
    await nextTurn();
    this.emit('close');
  }

  async #endWorkers(): Promise<void> {
    if (this.#closed) throw serverClosed();
    this.#scheduler?.prepare([])(this.#current);
    // To a successor without stages, they are all dropped, and so serve the old code's last requests.
    await this.#current.leave(new Generation(this.#parts, this.#places, { onRestart() {}, onCrashLoop() {} }));
    await Promise.all([...this.#parts.workers].map((worker) => worker.ended));
  }

  async #startWorkers({ settings, sources }: Code, patience: Patience = () => new Promise(() => {})): Promise<void> {
    if (this.#closed) throw serverClosed();
    const old = this.#current as Generation | undefined;
    const next = new Generation({ ...this.#parts, settings, sources }, this.#places, {
      onRestart: (workerId, stage, error) => this.#onRestart(workerId, stage, error),
      onCrashLoop: (error) => this.#onCrashLoop(error),
    });
    const dismiss = (generation: Generation, successor?: Generation): void =>
      void generation.leave(successor).then(() => this.#generations.delete(generation));
    this.#generations.add(next);
    let configured = false;
    let schedule: ReturnType<Scheduler['prepare']> | undefined;
    try {
      if (await Promise.race([next.load(), patience().then(() => true)])) {
        const { startMs } = this.supervisor;
        throw invalidApp(`The app did not load within ${startMs} ms. For a slow start, raise timeouts.graceMs`);
      }
      if (next.manifest.schedule.length > 0 && this.#parts.settings.options.schedule !== false) {
        this.#scheduler ??= new (await import('./schedule/scheduler.js')).Scheduler(() => this.#observer.refresh());
      }
      schedule = this.#scheduler?.prepare(next.manifest.schedule);
      if (this.#closed) throw serverClosed();
      if (old && !isDeepStrictEqual(protocolOf(old.manifest), protocolOf(next.manifest))) {
        throw invalidApp('A reload cannot change between HTTP and TCP, or change tcp.framing or tcp.stateless');
      }
      configured = true;
      await next.start();
      if (this.#closed) throw serverClosed();
    } catch (error) {
      if (this.#closed) throw serverClosed();
      if (configured) old?.configure();
      dismiss(next);
      throw error;
    }
    this.#current = next;
    schedule?.(next);
    if (old) dismiss(old, next);
    else if (!settings.node && (next.hasCopies || (schedule && !settings.oneCopy))) report(MEMORY_IS_PER_WORKER);
  }

  #workerList(): WorkerList {
    const workerList = this.#history.workerList(this.#parts, this.#current, this.#places, this.#closed !== undefined);
    return { ...workerList, schedule: this.#scheduler?.figures };
  }

  #onStall(stall: Stall, again: boolean): void {
    const place = stall.stage === undefined ? undefined : this.#places.get(stall.stage);
    if (place && !again) this.#parts.counterBlocks.counters.cell(place.block, 'stalls')[0]++;
    this.#observer.onStall(stall, again);
  }

  #onMove(move: RouteMove): void {
    reportMove(move);
    this.emit('route', move);
  }

  #onRestart(workerId: number, stage: string | undefined, error: Error): void {
    this.#history.noteRestart(workerId, stage);
    process.nextTick(() => this.emit('restart', { workerId, stage, error }));
  }

  #onCrashLoop(cause: Error): void {
    if (this.#closed) return;
    const error = codedError('ERR_CRASH_LOOP', `Workers keep dying as they start: ${cause.message}`, { cause });
    void this.close();
    if (this.listenerCount('error') > 0) return process.nextTick(() => this.emit('error', error));
    report('workers keep dying as they start, so the server stops: %s', stackOf(cause));
    process.exitCode = 1;
  }
}

export async function serve(options: ServeOptions): Promise<Supervised> {
  const settings = resolveSettings(options);
  if (!options.watch) return start(settings);
  const { watched } = await import('./watch/server.js');
  return watched(settings.url as string, (watchList) => start({ ...settings, watchList }));
}

async function start(settings: Settings): Promise<Supervised> {
  const { plan, options } = settings;
  const listeners = await Listeners.open(
    options,
    plan.io === 'worker' && plan.accept === 'listeners' ? plan.workers : 1,
  );
  return AppServer.start(settings, listeners);
}

/** Starts a node: a `seda` server whose work comes from the broker. */
export async function serveStages(options: ServeOptions, node: NodeSettings): Promise<Supervised> {
  return AppServer.start(resolveSettings({ ...options, workers: 1 }, node), Listeners.none());
}
