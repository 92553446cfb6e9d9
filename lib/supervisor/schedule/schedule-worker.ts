import { setTimeout as sleep } from 'node:timers/promises';
import { codedError, stackOf, unpackError } from '../../errors.js';
import { report } from '../../report.js';
import { poolSizeOf } from '../models/plan.js';
import type { ScheduleSettings } from '../../runtime/messages.js';
import type { Generation } from '../generation.js';
import { type ServerParts, SupervisedWorker } from '../supervised-worker.js';

/** A run's time begins once its worker is ready, or a slow app would never run again. Loading gets this much more. */
const LOADING_MS = 60_000;

const REPLACEMENT_CHECK_MS = 20;

interface Run {
  /** Once it has been given to one. */
  worker?: SupervisedWorker;
  end(error: Error | undefined): void;
}

/** Where one version of the app runs its schedule: in its only copy, or else in a worker that takes no requests. */
export class ScheduleWorker {
  private worker: SupervisedWorker | undefined;
  /** Those that have not ended. */
  private readonly runs = new Map<string, Run>();
  private readonly parts: ServerParts;
  private retired = false;

  constructor(private readonly generation: Generation) {
    this.parts = generation.parts;
    // Now, so that the first tick is on time. If this fails, that tick tries again.
    this.ready().catch(() => {});
  }

  /** Resolves once the run is over for certain, with its error if it failed. */
  async run({ name, timeoutMs }: ScheduleSettings, at: number): Promise<Error | undefined> {
    const { url, timeouts } = this.parts.settings;
    const run = {} as Run;
    const ended = new Promise<Error | undefined>((resolve) => (run.end = resolve));
    this.runs.set(name, run);
    let overrun: Error | undefined;
    let timer: NodeJS.Timeout | undefined;
    const terminate = (): void => {
      overrun = codedError('ERR_HANDLER_TIMEOUT', `It outlasted its timeoutMs (${timeoutMs}), and was terminated`);
      overrun.stack = undefined;
      (run.worker ?? this.worker)?.giveUp(overrun, true);
    };
    const limit = (extraMs: number): void => {
      clearTimeout(timer);
      if (!url || !timeoutMs) return;
      timer = setTimeout(terminate, Math.min(timeoutMs + timeouts.graceMs + extraMs, 2 ** 31 - 1));
    };
    limit(LOADING_MS);
    this.ready().then(
      (worker) => {
        limit(0);
        run.worker = worker;
        worker.runner.send({ type: 'tick', name, at });
      },
      (error: Error) => run.end(error),
    );
    const error = await ended;
    clearTimeout(timer);
    this.runs.delete(name);
    if (this.retired) this.retire();
    return overrun ?? error;
  }

  /** It gets no more ticks. A reload is no reason to cut a run short, so it leaves after its last. */
  retire(): void {
    this.retired = true;
    if (this.runs.size === 0 && !this.parts.settings.oneCopy)
      this.worker?.leave(false, this.parts.settings.timeouts.graceMs);
  }

  /** One that has died is replaced only when a tick needs it, which paces a crash loop. */
  private async ready(): Promise<SupervisedWorker> {
    const { model, options, plan, oneCopy } = this.parts.settings;
    if (oneCopy) return this.onlyCopy();
    const workerId = plan.workers + poolSizeOf(plan);
    const context = { workerId, workerCount: plan.workers, model, stage: undefined, data: options.data };
    const worker = this.worker ?? this.adopt(new SupervisedWorker(this.parts, { ...context, schedule: true }));
    await worker.ready;
    if (worker.dismissed) throw codedError('ERR_SERVER_CLOSED', 'The worker has been stopped');
    return worker;
  }

  private async onlyCopy(): Promise<SupervisedWorker> {
    const { entry } = this.generation;
    while (entry.serving.length === 0) {
      if (this.generation.disbanded) throw codedError('ERR_SERVER_CLOSED', 'The worker has been stopped');
      await sleep(REPLACEMENT_CHECK_MS);
    }
    return entry.serving[0] === this.worker ? this.worker : this.adopt(entry.serving[0]);
  }

  private adopt(worker: SupervisedWorker): SupervisedWorker {
    worker.onRan = (name, error) => this.runs.get(name)?.end(error && unpackError(error));
    void worker.ended.then(() => {
      if (this.worker === worker) this.worker = undefined;
      const error = worker.lastError as Error;
      for (const run of this.runs.values()) if (run.worker === worker) run.end(error);
      if (this.runs.size > 0 || worker.dismissed) return;
      report("the schedule's worker has died: %s", stackOf(error));
    });
    return (this.worker = worker);
  }
}
