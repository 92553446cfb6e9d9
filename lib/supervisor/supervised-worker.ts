import { codedError, type PackedError, unpackError } from '../errors.js';
import type { AttachedDicts } from '../io/shared-dict.js';
import { report } from '../report.js';
import type { FromWorker, Manifest, RelaySpec, Start, WorkerSpec } from '../runtime/messages.js';
import type { InitContext } from '../types/app.js';
import type { RouteMove, Stall } from '../types/server.js';
import type { CounterBlocks } from './counter-blocks.js';
import type { Loops } from './loops.js';
import type { PoolChannels } from './pool-channels.js';
import type { MetricTables } from './metric-tables.js';
import type { Runner, StartRunner } from './runner.js';
import type { Settings } from './settings.js';
import type { Sources } from './sources.js';

/**
 * After its grace, a worker's connections are ended, and it gets this long for their `close`. Then its work is cut off,
 * and it gets as long again for its `dispose`.
 */
const LAST_CALL_MS = 250;

/** What all of a server's workers share. */
export interface ServerParts {
  settings: Settings;
  counterBlocks: CounterBlocks;
  loops: Loops;
  startRunner: StartRunner;
  /** Shared memory that every worker gets. */
  named: Record<string, number>;
  dicts: AttachedDicts;
  metrics: MetricTables;
  /** Every worker that has not ended. */
  workers: Set<SupervisedWorker>;
  /** Of one version of the app. */
  sources?: Sources;
  /** Of one version of the app, if its loops share a pool. */
  poolChannels?: PoolChannels;
  onStall(stall: Stall, again: boolean): void;
  onMove(move: RouteMove): void;
}

interface Deferred<Value> {
  promise: Promise<Value>;
  resolve(value: Value): void;
  reject(error: Error): void;
}

function deferred<Value>(): Deferred<Value> {
  const made = {} as Deferred<Value>;
  made.promise = new Promise((resolve, reject) => Object.assign(made, { resolve, reject }));
  // A worker can fail before anybody waits for it.
  made.promise.catch(() => {});
  return made;
}

/** One life of one worker: loading, serving, leaving, ended. */
export class SupervisedWorker {
  readonly block: number;
  readonly runner: Runner;
  state: 'loading' | 'serving' | 'leaving' | 'ended' = 'loading';
  startedAt = Infinity;
  /** Set from when the worker is told to start until it has, or has ended. It never rejects. */
  starting: Promise<void> | undefined;
  /** Called once, if the worker dies or has to be replaced while it serves. */
  onLoss: ((error: Error) => void) | undefined;
  /** A run of the app's schedule has ended. */
  onRan: ((name: string, error: PackedError | undefined) => void) | undefined;
  /** Why it has ended. */
  lastError: Error | undefined;
  private readonly loaded = deferred<Manifest>();
  private readonly started = deferred<void>();
  private readonly exited = deferred<void>();
  private readonly listeners: number[];
  private failure: Error | undefined;
  private timer: NodeJS.Timeout | undefined;
  private deadline = Infinity;

  constructor(
    private readonly parts: ServerParts,
    readonly context: InitContext,
    relay?: RelaySpec,
  ) {
    const { settings, counterBlocks, loops, named } = parts;
    const { url = '', limits, timeouts, plan, cpus } = settings;
    const block = (this.block = counterBlocks.lend(true));
    const aside = context.schedule || context.pool;
    const cpu = cpus.length > 0 && context.stage === undefined && !aside ? cpus[context.workerId % cpus.length] : -1;
    let opened = false;
    try {
      // A worker of the schedule or the pool starts no loop, so it does not matter whose listeners it has.
      const { listeners, ...ends } = loops.open(block, aside ? 0 : context.workerId);
      opened = true;
      this.listeners = aside ? [] : listeners;
      const spec: WorkerSpec = {
        app: parts.sources?.app ?? url,
        context,
        limits,
        timeouts,
        accessLog: settings.accessLog,
        placement: settings.placement,
        descriptors: { ...ends, counters: counterBlocks.fd, named },
        block,
        lockStep: plan.lockStep,
        proxyProtocol: settings.proxyProtocol,
        http2: settings.http2,
        cpu,
        profileDir: settings.profileDir,
        watchList: settings.watchList,
        compress: settings.compress,
        responders: settings.plan.io === 'worker' ? settings.responders : undefined,
        listsModules: !relay && parts.sources?.wantsListOf(context.stage) === true,
        oldModules: relay ? undefined : parts.sources?.changed(),
        relay,
      };
      this.runner = parts.startRunner(spec, {
        onMessage: (message) => this.onMessage(message),
        onExit: (how, code, gone) => this.onExit(how, code, gone),
      });
    } catch (error) {
      if (opened) loops.release(block);
      counterBlocks.takeBack(block);
      throw error;
    }
    parts.workers.add(this);
  }

  /** Resolves once the app has loaded and its `init` has finished. */
  get ready(): Promise<Manifest> {
    return this.loaded.promise;
  }

  get ended(): Promise<void> {
    return this.exited.promise;
  }

  /** Whether it has been told to leave. */
  get dismissed(): boolean {
    return this.deadline !== Infinity;
  }

  get hasHadWork(): boolean {
    const { counters } = this.parts.counterBlocks;
    return (['completed', 'inFlight', 'queued', 'requests'] as const).some(
      (name) => counters.sum(this.blocks, name) > 0,
    );
  }

  /** Those in which its jobs are counted. */
  get blocks(): number[] {
    return [this.block, ...(this.parts.poolChannels?.blocksOf(this) ?? [])];
  }

  async start({ stages, tls }: Start): Promise<void> {
    this.runner.send({ type: 'start', stages, tls, listeners: this.listeners });
    const settled = (): void => void (this.starting = undefined);
    this.starting = this.started.promise.then(settled, settled);
    this.parts.poolChannels?.add(this);
    await this.started.promise;
    if (this.state !== 'loading') throw this.failure ?? codedError('ERR_SERVER_CLOSED', 'The worker has been stopped');
    const { stage } = this.context;
    if (!this.context.pool) this.parts.loops.attach(this.block, stage === undefined ? 0 : stages[stage]);
    this.state = 'serving';
    this.startedAt = performance.now();
  }

  /** Lets the worker finish its work, for at most `graceMs`. `closing` says that the whole server stops. */
  leave(closing: boolean, graceMs: number): void {
    if (this.state === 'ended') return;
    const { loops, counterBlocks } = this.parts;
    const wasAttached = this.startedAt !== Infinity;
    this.state = 'leaving';
    // A shared loop that closes still needs its workers, and retires them itself.
    if (wasAttached && (loops.ownLoops || !closing)) loops.retire(this.block);
    this.parts.poolChannels?.retire(this);
    if (!closing) counterBlocks.counters.cell(this.block, 'replaced')[0] = 1;
    this.runner.send({ type: 'stop', closing, idle: !wasAttached });
    if (performance.now() + graceMs >= this.deadline) return;
    this.deadline = performance.now() + graceMs;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      loops.dismiss(this.block);
      this.runner.send({ type: 'stop', closing: true, idle: false });
      this.timer = setTimeout(() => (wasAttached ? this.cutOff() : this.terminate()), LAST_CALL_MS);
    }, graceMs);
  }

  terminate(): void {
    if (this.state === 'ended') return;
    this.state = 'leaving';
    // A thread inside a synchronous call ends only when that returns, and its clients should not wait for it.
    this.parts.loops.detach(this.block);
    this.parts.poolChannels?.remove(this);
    this.runner.terminate();
  }

  /** Has it replaced. One that is `stuck` cannot finish its work first. */
  giveUp(error: Error, stuck: boolean): void {
    if (this.state === 'serving') this.lose(error);
    if (stuck) this.terminate();
  }

  private cutOff(): void {
    this.parts.loops.detach(this.block);
    this.runner.send({ type: 'cut' });
    this.timer = setTimeout(() => this.terminate(), LAST_CALL_MS);
  }

  private onMessage(message: FromWorker): void {
    if (message.type === 'ready') {
      this.loaded.resolve(message.manifest);
    } else if (message.type === 'modules') {
      this.parts.sources?.keep(message.list);
    } else if (message.type === 'started') {
      this.started.resolve();
    } else if (message.type === 'stall') {
      this.parts.onStall(message.stall, message.again);
    } else if (message.type === 'ran') {
      this.onRan?.(message.name, message.error);
    } else if (message.type === 'failed') {
      this.failure ??= unpackError(message.error);
    } else if (message.type === 'route') {
      this.parts.onMove({ route: message.route, place: message.place });
    } else if ('block' in message) {
      this.parts.poolChannels?.onMessage(this, message);
    } else {
      this.giveUp(unpackError(message.error), message.stuck);
    }
  }

  private lose(error: Error): void {
    const { onLoss } = this;
    this.onLoss = undefined;
    onLoss?.(error);
  }

  private onExit(how: string, code: number | undefined, gone: Promise<void> | undefined): void {
    const { loops, counterBlocks, workers, dicts } = this.parts;
    const was = this.state;
    this.state = 'ended';
    clearTimeout(this.timer);
    dicts.recover();
    this.parts.metrics.retire(this.block);
    loops.detach(this.block);
    loops.release(this.block);
    this.parts.poolChannels?.remove(this);
    workers.delete(this);
    const idled = was === 'loading' && code === 0 && !this.context.schedule;
    const message = `The worker ${how}${idled ? ' while it loaded. Does the app await what nothing can settle?' : ''}`;
    const error = this.failure ?? Object.assign(codedError('ERR_WORKER_DIED', message), { stack: undefined });
    this.lastError = error;
    if (was === 'serving') this.lose(error);
    else if (this.failure && this.startedAt !== Infinity) report('a leaving worker failed:', error);
    if (gone) void gone.then(() => counterBlocks.takeBack(this.block));
    else counterBlocks.takeBack(this.block);
    this.loaded.reject(error);
    this.started.reject(error);
    this.exited.resolve();
  }
}
