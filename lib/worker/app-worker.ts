import { adapt, followConnections, fromFramework, settleNeeds, takeOverOf } from '../node-http/adapters.js';
import { Counters } from '../bridge/counters.js';
import type { LocalPort, RemotePort } from '../bridge/engine.js';
import { host } from '../bridge/host.js';
import type { Compression } from '../http/compress/compression.js';
import { packError } from '../errors.js';
import { lazyFileServer } from '../http/files/lazy.js';
import { baseOf, checkDirectories } from '../http/file-target.js';
import { Router } from '../http/router.js';
import { HttpService } from '../http/service.js';
import { startTracing } from '../runtime/placement/tracing.js';
import { report } from '../report.js';
import { checkApp, invalidApp } from '../runtime/check-app.js';
import { RemoteExchange } from './remote/remote-exchange.js';
import type { Executor } from '../runtime/executor.js';
import {
  type FromWorker,
  loopConfig,
  type Manifest,
  type Start,
  type Tick,
  type ToWorker,
  type WorkerSpec,
} from '../runtime/messages.js';
import { Stopwatch } from '../runtime/stopwatch.js';
import type { Runs } from './schedule/runs.js';
import { Stages } from '../stages/stages.js';
import { prepareTcp } from '../messaging/tcp/framing.js';
import type * as Tcp from '../messaging/tcp/service.js';
import { defaultsIfLoaded } from '../runtime/tls/defaults.js';
import type { App, Handler } from '../types/app.js';
import type { Negotiate } from '../messaging/websocket/deflate.js';
import type * as WebSocket from '../messaging/websocket/service.js';
import { joinLoop } from './join-loop.js';
import { LoopPorts } from './loop-ports.js';
import { probeApp } from './stall-routes.js';

/* eslint-disable @typescript-eslint/no-require-imports -- a worker starts sooner without the protocols that it lacks */
const tcp = (): typeof Tcp => require('../messaging/tcp/service.js') as typeof Tcp;
const websocket = (): typeof WebSocket => require('../messaging/websocket/service.js') as typeof WebSocket;
/* eslint-enable @typescript-eslint/no-require-imports */

export interface WorkerEvents {
  post(message: FromWorker): void;
  /** The worker has finished, and holds nothing that keeps its thread alive. */
  end(): void;
}

/** What the option `compress` adds. */
interface Compressors {
  replies?: Compression;
  messages?: Negotiate;
}

export async function loadCompressors({ compress, limits }: WorkerSpec): Promise<Compressors> {
  if (!compress) return {};
  const replies = new (await import('../http/compress/compression.js')).Compression(compress);
  if (!compress.websocket) return { replies };
  const { negotiator } = await import('../messaging/websocket/deflate.js');
  return { replies, messages: negotiator(compress.minBytes, limits.frameBytes) };
}

/** One app on one thread, from `init` to `dispose`. */
export class AppWorker {
  private readonly port: LocalPort | RemotePort;
  private readonly executor: Executor;
  /** In a worker of a shared pool, whose own port stays unused. */
  private readonly loops: LoopPorts | undefined;
  private started = false;
  private ended = false;

  /** Rejects if the app is invalid, or its `init` fails. */
  static async create(spec: WorkerSpec, definition: unknown, events: WorkerEvents): Promise<AppWorker> {
    if (spec.cpu >= 0) host.pin(spec.cpu);
    const app = adapt(checkApp(fromFramework(definition) ?? definition), spec.context.data, spec.app !== '');
    const compressors = await loadCompressors(spec);
    const router = new Router(app.routes ?? {}, spec.context.workerId === 0, compressors.replies);
    const stages = new Stages(app.stages ?? {}, spec.limits, spec.context.stage);
    const runs = app.schedule && new (await import('./schedule/runs.js')).Runs(app.schedule, stages, events.post);
    const manifest: Manifest = {
      routes: [],
      tcp: app.tcp && prepareTcp(app.tcp),
      websocket: app.websocket !== undefined,
      stages: stages.settings,
      schedule: runs?.settings ?? [],
    };
    await stages.outsideRequests(() => app.init?.(spec.context));
    // A plugin may add its listener, or `before`, in `init`.
    manifest.guarded = app.before !== undefined;
    manifest.routes = router.nativeRoutes(manifest.guarded);
    manifest.tlsDefaults = defaultsIfLoaded();
    manifest.takeOver = takeOverOf(app)?.events;
    manifest.listener = settleNeeds(app, spec.context.workerId === 0 && spec.context.stage === undefined);
    checkDirectories(app, baseOf(spec.app));
    return new AppWorker(spec, definition, app, manifest, router, compressors, stages, runs, events);
  }

  private constructor(
    private readonly spec: WorkerSpec,
    definition: unknown,
    private readonly app: App,
    private readonly manifest: Manifest,
    router: Router,
    { replies, messages }: Compressors,
    private readonly stages: Stages,
    private readonly runs: Runs | undefined,
    private readonly events: WorkerEvents,
  ) {
    const { counters, channel } = spec.descriptors;
    const table = new Counters(counters);
    const beats = table.cell(spec.block, 'beat');
    const { port, executor } = joinLoop(counters, spec.block, beats, channel, () => this.end());
    [this.port, this.executor] = [port, executor];
    const stopwatch = app.tcp ? undefined : new Stopwatch(table, spec.block);
    if (stopwatch && spec.placement?.learns) {
      stopwatch.tracing = startTracing(
        table,
        () => executor.link.held,
        (move) => events.post({ type: 'route', ...move }),
      );
    }
    const files = lazyFileServer(app, baseOf(spec.app));
    const serveHttp = (through: Executor): HttpService => {
      through.link.stopwatch = stopwatch;
      followConnections(app, through);
      return new HttpService(app, router, stages, files, through, replies);
    };
    const http = serveHttp(executor);
    if (spec.context.pool) this.loops = new LoopPorts(spec, beats, serveHttp);
    probeApp(spec, this.loops ?? executor.link, beats, app.routes ?? {}, definition);
    stages.receiveFrom(executor, (task) =>
      http.continueRequest(task, task.origin ? new RemoteExchange(executor.link, stages, task) : undefined),
    );
    const { frameBytes } = spec.limits;
    if (app.tcp && manifest.tcp) new (tcp().TcpService)(app.tcp, manifest.tcp, stages, frameBytes, executor);
    const taker = takeOverOf(app)?.handlers;
    if (taker) new (tcp().TcpService)(taker, prepareTcp(taker), stages, frameBytes, executor);
    if (app.websocket) {
      const { upgrade } = new (websocket().WebSocketService)(app.websocket, stages, executor, messages);
      http.upgrade = { answer: upgrade as Handler, skipBefore: false };
    }
    events.post({ type: 'ready', manifest });
  }

  receive(message: ToWorker): void {
    if (message.type === 'cut') return this.cutOff();
    if (this.ended) return;
    if (message.type === 'start') return this.start(message);
    if (message.type === 'tick') return this.tick(message);
    if (message.type !== 'stop') return this.rewire(message);
    void this.runs?.stop();
    if (this.loops) return message.idle ? void this.end() : this.loops.stop(message.closing, () => void this.end());
    // A loop of its own accepts by itself, and retires the worker when it has finished.
    if (!this.started || (message.idle && !('stop' in this.port))) return void this.end();
    if ('stop' in this.port) this.port.stop(message.closing);
    this.executor.link.stop(message.closing);
  }

  /** Ends at once: unfinished requests are answered natively. */
  abandon(): void {
    this.ended = true;
    this.port.close();
    // This thread lives on, and so would the handlers and streams that nobody told.
    this.executor.link.abortAll();
  }

  /** The replies first: one whose source `dispose` closes would otherwise end as if it were whole. */
  private cutOff(): void {
    this.runs?.stopWaiting();
    if (this.ended) return;
    this.port.close();
    this.executor.link.abortAll();
    this.loops?.closeAll();
    void this.end();
  }

  private start({ stages, tls, listeners }: Start & { listeners: number[] }): void {
    this.started = true;
    this.stages.setRemote(stages);
    if ('start' in this.port && !this.loops) {
      const { block, lockStep, descriptors } = this.spec;
      const config = loopConfig(this.spec, this.manifest, { ...descriptors, listeners, block, lockStep });
      this.port.start(config, { ...this.manifest, stages: [], tls });
    }
    this.events.post({ type: 'started' });
  }

  /** Follows the coming and going of this loop's pool, or of this worker's loops. */
  private rewire(message: Extract<ToWorker, { block: number }>): void {
    const { block } = message;
    const port = this.port as LocalPort;
    if (message.type === 'retire') return port.retire(block);
    if (message.type === 'join') {
      if (this.loops) this.loops.open(block, message.channel);
      else port.attach(block, message.trial, message.channel);
    } else if (this.loops) this.loops.close(block);
    else port.detach(block);
    this.events.post({ type: message.type === 'join' ? 'joined' : 'parted', block });
  }

  private tick(tick: Tick): void {
    if (this.runs) return this.runs.begin(tick);
    const error = packError(invalidApp('The app has lost its schedule'));
    this.events.post({ type: 'ran', name: tick.name, error });
  }

  private async end(): Promise<void> {
    if (this.ended) return;
    this.ended = true;
    this.stages.setRemote({});
    // Before `dispose`, in which an app would close connections that other workers go on serving.
    this.executor.link.onEnd?.();
    if (this.runs) await this.runs.stop();
    try {
      await this.stages.outsideRequests(() => this.app.dispose?.());
    } catch (error) {
      report("the app's dispose failed:", error);
    }
    this.port.close();
    this.events.end();
  }
}
