import { stackOf } from '../errors.js';
import { workerName } from '../monitoring/stall-log.js';
import { report } from '../report.js';
import type { Manifest, RelaySpec, Start } from '../runtime/messages.js';
import { Backoff, YOUNG_MS } from './backoff.js';
import { lackedDescriptors } from './shortage.js';
import { SupervisedWorker, type ServerParts } from './supervised-worker.js';

/** While others serve, a worker that cannot start is tried again this often. */
const HOPELESS_PAUSE_MS = 5000;

/** A place for a worker. Its replacement takes the same one. */
interface WorkerSlot {
  workerId: number;
  worker: SupervisedWorker | undefined;
  backoff: Backoff;
  /** Its last worker did not get as far as serving. */
  failing: boolean;
  timer: NodeJS.Timeout | undefined;
}

export interface PoolEvents {
  onRestart(workerId: number, stage: string | undefined, error: Error): void;
  onCrashLoop(error: Error): void;
  /** A worker has begun to serve, or has failed to. */
  onChange?(): void;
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
    readonly relay?: RelaySpec,
    /** It is the one that the loops share. Its workers are numbered after theirs. */
    private readonly shared = false,
  ) {}

  get size(): number {
    return this.slots.size;
  }

  /** Workers that are on their way, and are not known to fail. */
  get coming(): number {
    return [...this.slots.values()].filter(
      ({ worker, backoff, failing }) => worker?.state !== 'serving' && backoff.failedStarts === 0 && !failing,
    ).length;
  }

  /** Workers that cannot start. */
  get failing(): number {
    return [...this.slots.values()].filter(({ failing }) => failing).length;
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
    let workerId = this.shared ? this.parts.settings.plan.workers : 0;
    while (this.slots.has(workerId)) workerId++;
    const slot = { workerId, worker: undefined, backoff: new Backoff(), failing: false, timer: undefined };
    this.slots.set(workerId, slot);
    return slot;
  }

  private fill(slot: WorkerSlot): SupervisedWorker {
    const { model, options, plan } = this.parts.settings;
    const context = { workerId: slot.workerId, workerCount: this.max, model, stage: this.stage, data: options.data };
    const role = this.shared ? { workerCount: plan.workers, pool: true as const } : {};
    return (slot.worker = new SupervisedWorker(this.parts, { ...context, ...role }, this.relay));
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
      this.setFailing(slot, undefined);
    } catch (error) {
      slot.worker?.terminate();
      const isNews = !slot.failing;
      // A shortage passes, so it is no reason to give up.
      const retried = this.replace(slot, error as Error, true, !lackedDescriptors(error as Error));
      if (retried) this.setFailing(slot, error as Error);
      if (retried && isNews) this.events.onRestart(slot.workerId, this.stage, error as Error);
    }
    this.events.onChange?.();
  }

  /** Only the beginning and the end of the pool's trouble are reported. */
  private setFailing(slot: WorkerSlot, error: Error | undefined): void {
    const before = this.failing > 0;
    slot.failing = error !== undefined;
    if (!this.started || before === this.failing > 0) return;
    const name = workerName(slot.workerId, this.stage);
    if (error) report('%s cannot start, and is tried again until it does: %s', name, stackOf(error));
    else report('%s has started', name);
  }

  private onLoss(slot: WorkerSlot, worker: SupervisedWorker, error: Error): void {
    const young = performance.now() - worker.startedAt < YOUNG_MS;
    const fruitless = young && !worker.hasHadWork;
    this.dismiss(worker);
    if (!this.replace(slot, error, young, fruitless)) return;
    report('%s is being replaced: %s', workerName(slot.workerId, this.stage), stackOf(error));
    this.events.onRestart(slot.workerId, this.stage, error);
  }

  /** Returns whether another worker follows. */
  private replace(slot: WorkerSlot, error: Error, young: boolean, fruitless: boolean): boolean {
    slot.worker = undefined;
    if (!this.started) return false;
    slot.backoff.noteDeath(young, fruitless);
    const { isCrashLoop: hopeless, pauseMs } = slot.backoff;
    const isHealthy = (worker: SupervisedWorker): boolean =>
      worker.hasHadWork || performance.now() - worker.startedAt > YOUNG_MS;
    if (hopeless && !this.serving.some(isHealthy)) {
      this.events.onCrashLoop(error);
      return false;
    }
    slot.timer = setTimeout(() => void this.refill(slot), hopeless ? HOPELESS_PAUSE_MS : pauseMs);
    return true;
  }
}
