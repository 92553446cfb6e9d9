import type { Manifest, Start } from '../runtime/messages.js';
import { SupervisedWorker, type ServerParts } from './supervised-worker.js';

/** A worker that dies younger than this is replaced only after a pause, which doubles each time. */
const YOUNG_MS = 1000;
const FIRST_PAUSE_MS = 25;
const LONGEST_PAUSE_MS = 1000;
/** While others serve, a worker that cannot start is tried again this often. */
const HOPELESS_PAUSE_MS = 5000;
/** Deaths in a row, young and without having had work, that make a crash loop. */
const STRIKES = 5;

/** A place for a worker. Its replacement takes the same one. */
interface WorkerSlot {
  workerId: number;
  worker: SupervisedWorker | undefined;
  youngDeaths: number;
  strikes: number;
  timer: NodeJS.Timeout | undefined;
}

export interface PoolEvents {
  onRestart(workerId: number, stage: string | undefined, error: Error): void;
  onCrashLoop(error: Error): void;
  /** A worker has begun to serve, or has failed to. */
  onChange(): void;
}

/** The workers of one stage, for one version of the app. It keeps its slots filled. */
export class Pool {
  private readonly slots = new Map<number, WorkerSlot>();
  /** Set from `start` until `disband`. */
  private started: Start | undefined;

  constructor(
    private readonly parts: ServerParts,
    readonly stage: string | undefined,
    readonly max: number,
    private readonly events: PoolEvents,
  ) {}

  get size(): number {
    return this.slots.size;
  }

  /** Workers that are on their way, and are not known to fail. */
  get coming(): number {
    return [...this.slots.values()].filter(({ worker, strikes }) => worker?.state !== 'serving' && strikes === 0)
      .length;
  }

  get serving(): SupervisedWorker[] {
    return this.workers().filter(({ state }) => state === 'serving');
  }

  /** Loads the app in the first workers. Resolves with what the first of them found. */
  async load(count: number): Promise<Manifest> {
    while (this.slots.size < count) this.fill(this.addSlot());
    return (await Promise.all(this.workers().map((worker) => worker.ready)))[0];
  }

  async start(start: Start): Promise<void> {
    this.started = start;
    await Promise.all([...this.slots.values()].map((slot) => this.serve(slot, start)));
  }

  grow(): void {
    if (this.started && this.slots.size < this.max) void this.refill(this.addSlot());
  }

  shrink(worker: SupervisedWorker): void {
    this.slots.delete(worker.context.workerId);
    this.dismiss(worker);
  }

  /** Stops replacing workers. */
  disband(): void {
    this.started = undefined;
    for (const { timer } of this.slots.values()) clearTimeout(timer);
  }

  /** Lets the workers of a disbanded pool finish their work. Resolves once they have ended. */
  async leave(): Promise<void> {
    const workers = this.workers();
    for (const worker of workers) this.dismiss(worker);
    await Promise.all(workers.map((worker) => worker.ended));
  }

  private dismiss(worker: SupervisedWorker): void {
    worker.leave(false, this.parts.settings.timeouts.graceMs);
  }

  private workers(): SupervisedWorker[] {
    return [...this.slots.values()].flatMap(({ worker }) => worker ?? []);
  }

  private addSlot(): WorkerSlot {
    let workerId = 0;
    while (this.slots.has(workerId)) workerId++;
    const slot = { workerId, worker: undefined, youngDeaths: 0, strikes: 0, timer: undefined };
    this.slots.set(workerId, slot);
    return slot;
  }

  private fill(slot: WorkerSlot): SupervisedWorker {
    const { model, options } = this.parts.settings;
    const context = { workerId: slot.workerId, workerCount: this.max, model, stage: this.stage, data: options.data };
    return (slot.worker = new SupervisedWorker(this.parts, context));
  }

  private async serve(slot: WorkerSlot, start: Start): Promise<void> {
    const worker = slot.worker as SupervisedWorker;
    worker.onLoss = (error) => this.onLoss(slot, worker, error);
    await worker.start(start);
  }

  private async refill(slot: WorkerSlot): Promise<void> {
    try {
      await this.fill(slot).ready;
      if (this.started) await this.serve(slot, this.started);
    } catch (error) {
      slot.worker?.terminate();
      this.replace(slot, error as Error, true, true);
    }
    this.events.onChange();
  }

  private onLoss(slot: WorkerSlot, worker: SupervisedWorker, error: Error): void {
    const young = performance.now() - worker.startedAt < YOUNG_MS;
    // A request that crashes its worker must not be a way to stop the server.
    const fruitless = young && !worker.hasHadWork;
    this.dismiss(worker);
    this.replace(slot, error, young, fruitless);
  }

  private replace(slot: WorkerSlot, error: Error, young: boolean, fruitless: boolean): void {
    slot.worker = undefined;
    if (!this.started) return;
    slot.youngDeaths = young ? slot.youngDeaths + 1 : 0;
    slot.strikes = fruitless ? slot.strikes + 1 : 0;
    const hopeless = slot.strikes >= STRIKES;
    const isHealthy = (worker: SupervisedWorker): boolean =>
      worker.hasHadWork || performance.now() - worker.startedAt > YOUNG_MS;
    if (hopeless && !this.serving.some(isHealthy)) return this.events.onCrashLoop(error);
    const pauseMs = slot.youngDeaths < 2 ? 0 : Math.min(LONGEST_PAUSE_MS, FIRST_PAUSE_MS * 2 ** (slot.youngDeaths - 2));
    slot.timer = setTimeout(() => void this.refill(slot), hopeless ? HOPELESS_PAUSE_MS : pauseMs);
    this.events.onRestart(slot.workerId, this.stage, error);
  }
}
