import { Counters } from '../bridge/counters.js';
import type { ChannelEnd, RemotePort } from '../bridge/engine.js';
import { packError } from '../errors.js';
import { Broker } from './remote/broker.js';
import { Relay, type RelaySettings } from './remote/relay.js';
import { checkApp } from '../runtime/check-app.js';
import type { Executor } from '../runtime/executor.js';
import type { Manifest, RelaySpec, ToWorker, WorkerSpec } from '../runtime/messages.js';
import { stageSettings } from '../stages/settings.js';
import { loadCompressors, type WorkerEvents } from './app-worker.js';
import { joinLoop } from './join-loop.js';
import { loadApp } from './load-app.js';

/** A worker that joins its loop to the broker, in place of running the app. */
export class RelayWorker {
  private readonly port: RemotePort;
  private readonly executor: Executor;
  private readonly relay: Relay;
  private started = false;
  private ending = false;

  static async create(spec: WorkerSpec, relay: RelaySpec, events: WorkerEvents): Promise<RelayWorker> {
    // A node has no worker that takes requests, so its relay finds out what stages the app has. It runs no `init`.
    const { stages = {} } = relay.offers ? {} : checkApp(await loadApp(spec.app));
    const manifest = { routes: [], tcp: undefined, websocket: false, stages: stageSettings(stages), schedule: [] };
    const { replies: compressor } = await loadCompressors(spec);
    return new RelayWorker(spec, { ...relay, compressor }, await Broker.open(relay.broker), manifest, events);
  }

  private constructor(
    { descriptors, block, context, limits }: WorkerSpec,
    private readonly spec: RelaySpec & Pick<RelaySettings, 'compressor'>,
    broker: Broker,
    manifest: Manifest,
    private readonly events: WorkerEvents,
  ) {
    const counters = new Counters(descriptors.counters);
    const cell = (name: 'beat' | 'backlog' | 'offline'): Float64Array => counters.cell(block, name);
    const [beats, backlog, offline] = [cell('beat'), cell('backlog'), cell('offline')];
    const channel = descriptors.channel as ChannelEnd;
    const { port, executor } = joinLoop(descriptors.counters, block, beats, channel, () => this.end());
    [this.port, this.executor] = [port, executor];
    this.relay = new Relay({ ...spec, stage: context.stage as string, limits, backlog, offline }, broker, executor);
    events.post({ type: 'ready', manifest });
  }

  receive(message: ToWorker): void {
    if (message.type === 'start') {
      this.started = true;
      return void this.start(message.stages);
    }
    if (message.type !== 'stop') return;
    this.executor.link.stop(message.closing);
    // A front's relay gets work until its loop retires it. A node's is where the work comes from.
    if (!this.started || message.idle || !this.spec.offers) void this.end();
  }

  private async start(stages: Record<string, number>): Promise<void> {
    try {
      await this.relay.start(stages);
      this.events.post({ type: 'started' });
    } catch (error) {
      // Not thrown, since a node's relay has loaded the app, which may handle rejections.
      this.events.post({ type: 'failed', error: packError(error) });
      await this.end();
    }
  }

  private async end(): Promise<void> {
    if (this.ending) return;
    this.ending = true;
    await this.relay.finish();
    this.port.close();
    this.events.end();
  }
}
