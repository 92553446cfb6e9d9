import { setTimeout as sleep } from 'node:timers/promises';
import type { NativeStage } from '../bridge/engine.js';
import { host } from '../bridge/host.js';
import type { TlsSettings } from '../bridge/tls.js';
import { poolSizeOf } from './models/plan.js';
import { invalidOption } from '../rules.js';
import type { Manifest, StageSettings } from '../runtime/messages.js';
import { RELAY } from '../stages/origin.js';
import { readServerTls, tlsForApp } from '../runtime/tls/server.js';
import { PoolChannels } from './pool-channels.js';
import { OwnLoops, SPARES } from './own-loops.js';
import { Pool, type PoolEvents } from './pool.js';
import { relayOfNode, relayOfStage, stagesToRun } from './relays.js';
import { keepSpares, SPARE_CHECK_MS, STAGE_SAMPLE_MS, stageScaler } from './scaling.js';
import { Sources } from './sources.js';
import type { ServerParts } from './supervised-worker.js';

const DRAIN_CHECK_MS = 20;

/** A stage's number in the loop and its block of counters. They last for the server's life. */
export type StagePlaces = Map<string, { index: number; block: number }>;

/** All the workers that run one version of the app. A reload makes a new one, and lets the old one leave. */
export class Generation {
  readonly entry: Pool;
  readonly stages = new Map<string, Pool>();
  manifest!: Manifest;
  disbanded = false;
  /** Of the stages that the loop has. */
  private stageSettings: Record<string, StageSettings> = {};
  readonly parts: ServerParts;
  private shared: Pool | undefined;
  private readonly timers: NodeJS.Timeout[] = [];
  private tls: TlsSettings | undefined;
  private running = false;

  constructor(
    parts: ServerParts,
    private readonly places: StagePlaces,
    private readonly events: PoolEvents,
  ) {
    const poolChannels = parts.settings.placement && new PoolChannels(parts.settings, parts.counterBlocks);
    this.parts = { ...parts, poolChannels, sources: parts.sources ?? new Sources(parts.settings.url) };
    const relay = relayOfNode(parts.settings);
    const entryEvents = { ...events, onChange: () => this.meetDemand() };
    this.entry = new Pool(this.parts, relay && RELAY, parts.settings.plan.workers, entryEvents, relay);
  }

  get pools(): Pool[] {
    return [this.entry, ...(this.shared ? [this.shared] : []), ...this.stages.values()];
  }

  /** Whether the app may be loaded more than once, leaving its schedule aside. */
  get hasCopies(): boolean {
    return this.pools.reduce((sum, { relay, max }) => sum + (relay ? 0 : max), 0) > 1;
  }

  /** Rejects if the app fails to load. No worker has had work then. */
  async load(): Promise<void> {
    const { plan, tls, http2, sticky, responders } = this.parts.settings;
    const credentials = tls && readServerTls(tls);
    this.manifest = await this.entry.load(plan.lockStep ? Math.min(SPARES, plan.workers) : plan.workers);
    if (sticky && this.manifest.tcp) throw invalidOption('The option sticky is not for a TCP app');
    if (responders && this.manifest.tcp) throw invalidOption('The options static and cache are not for a TCP app');
    this.tls = tlsForApp(credentials, this.manifest, http2);
    if (plan.pool && !this.disbanded) await this.loadShared();
    if (!plan.stagePools || this.disbanded) return;
    this.stageSettings = stagesToRun(this.parts.settings, this.manifest.stages);
    const loads = Object.entries(this.stageSettings).map(([name, settings]) => {
      if (name === this.entry.stage) return undefined;
      const { min, max } = settings;
      const relay = relayOfStage(this.parts.settings, name, settings);
      const most = max ?? Math.max(min, host.usableCpuCount());
      const pool = new Pool(this.parts, name, most, this.events, relay);
      this.stages.set(name, pool);
      return pool.load(min);
    });
    await Promise.all(loads);
  }

  /** Tells a shared loop this version's fixed routes and stages. */
  configure(): Map<string, NativeStage> {
    const native = new Map(Object.keys(this.stageSettings).map((name) => [name, this.nativeStage(name)]));
    this.parts.loops.configure({ ...this.manifest, tls: this.tls }, [...native.values()]);
    return native;
  }

  async start(): Promise<void> {
    const { counterBlocks, settings } = this.parts;
    const native = this.configure();
    const indices = Object.fromEntries([...native].map(([name, { index }]) => [name, index]));
    const start = { stages: indices, tls: this.parts.loops.ownLoops ? this.tls : undefined };
    await Promise.all([...this.pools.slice(1), this.entry].map((pool) => pool.start(start)));
    if (this.disbanded) return;
    this.running = true;
    for (const [name, pool] of this.stages) {
      const { min } = this.stageSettings[name];
      const { block } = native.get(name) as NativeStage;
      if (min < pool.max)
        this.timers.push(setInterval(stageScaler(pool, min, counterBlocks.counters, block), STAGE_SAMPLE_MS));
    }
    if (settings.plan.lockStep) this.timers.push(setInterval(() => this.meetDemand(), SPARE_CHECK_MS));
    this.meetDemand();
  }

  meetDemand(): void {
    const { loops, settings } = this.parts;
    if (this.running && settings.plan.lockStep && loops instanceof OwnLoops) keepSpares(this.entry, loops.acceptor);
  }

  /** Stops starting workers. */
  disband(): void {
    this.running = false;
    this.disbanded = true;
    this.timers.forEach(clearInterval);
    this.parts.poolChannels?.disband();
    for (const pool of this.pools) pool.disband();
  }

  /** Lets the workers finish their work. `successor` takes all new work by now. */
  async leave(successor: Generation | undefined): Promise<void> {
    this.disband();
    const deadline = performance.now() + this.parts.settings.timeouts.graceMs;
    const isDropped = ({ stage }: Pool): boolean =>
      stage !== this.entry.stage && successor?.stages.has(stage as string) === false;
    // A stage that the new code lacks is still needed by the old code's last requests, and nobody else takes its queue.
    const dropped = this.pools.filter(isDropped);
    await Promise.all(this.pools.filter((pool) => !isDropped(pool)).map((pool) => pool.leave()));
    // Twice, as work that moves between two stages can slip past one look.
    for (let quietLooks = 0; dropped.length > 0 && quietLooks < 2 && performance.now() < deadline;) {
      await sleep(DRAIN_CHECK_MS, undefined, { ref: false });
      quietLooks = dropped.some((pool) => this.isWorking(pool)) ? 0 : quietLooks + 1;
    }
    for (const pool of dropped) void pool.leave();
  }

  /** Only requests can move, so a TCP app has no pool. */
  private async loadShared(): Promise<void> {
    const { plan, options } = this.parts.settings;
    if (this.manifest.tcp && options.offload?.length) throw invalidOption('The option offload is not for a TCP app');
    if (this.manifest.tcp) return;
    this.shared = new Pool(this.parts, undefined, poolSizeOf(plan), this.events, undefined, true);
    await this.shared.load(this.shared.max);
  }

  private isWorking({ stage, serving }: Pool): boolean {
    const { counters } = this.parts.counterBlocks;
    const place = stage === undefined ? undefined : this.places.get(stage);
    if (!place || serving.length === 0) return false;
    return counters.get(place.block, 'queued') + counters.get(place.block, 'inFlight') > 0;
  }

  private nativeStage(name: string): NativeStage {
    const place = this.places.get(name) ?? { index: this.places.size + 1, block: this.parts.counterBlocks.lend(false) };
    this.places.set(name, place);
    const { queue, targetP90Ms } = this.stageSettings[name];
    const relay = (this.stages.get(name) ?? this.entry).relay !== undefined;
    return { ...place, queue, targetP90Ms, relay };
  }
}
