import { codedError, stackOf, unpackError } from '../errors.js';
import { report } from '../report.js';
import { poolSizeOf } from '../models/plan.js';
import type { ScheduleSettings } from '../runtime/messages.js';
import { type ServerParts, SupervisedWorker } from './supervised-worker.js';

/** A run's time begins once its worker is ready, or a slow app would never run again. Loading gets this much more. */
const LOADING_MS = 60_000;

/** Where one version of the app runs its schedule: in a worker that takes no requests. */
export class ScheduleWorker {
  private worker: SupervisedWorker | undefined;
  /** What ends each run that has not ended, with its error if it failed. */
  private readonly runs = new Map<string, (error: Error | undefined) => void>();
  private retired = false;

  /** An app that was given directly exists only once, so its runs share the worker that is `serving`. */
  constructor(
    private readonly parts: ServerParts,
    serving: SupervisedWorker,
  ) {
    if (!parts.settings.url) {
      this.adopt(serving);
      return;
    }
    // Now, as the files may have changed by the first tick. If this fails, that tick tries again.
    this.ready().catch(() => {});
  }

  /** Resolves once the run is over for certain, with its error if it failed. */
  async run({ name, timeoutMs }: ScheduleSettings, at: number): Promise<Error | undefined> {
    const { url, timeouts } = this.parts.settings;
    const ended = new Promise<Error | undefined>((resolve) => this.runs.set(name, resolve));
    let overrun: Error | undefined;
    let timer: NodeJS.Timeout | undefined;
    const terminate = (): void => {
      overrun = codedError('ERR_HANDLER_TIMEOUT', `It outlasted its timeoutMs (${timeoutMs}), and was terminated`);
      overrun.stack = undefined;
      this.worker?.terminate();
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
        worker.runner.send({ type: 'tick', name, at });
      },
      (error: Error) => this.runs.get(name)?.(error),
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
    if (this.runs.size === 0) this.worker?.leave(false, this.parts.settings.timeouts.graceMs);
  }

  /** One that has died is replaced only when a tick needs it, which paces a crash loop. */
  private async ready(): Promise<SupervisedWorker> {
    const { model, options, plan } = this.parts.settings;
    const workerId = plan.workers + poolSizeOf(plan);
    const context = { workerId, workerCount: plan.workers, model, stage: undefined, data: options.data };
    const worker = this.worker ?? this.adopt(new SupervisedWorker(this.parts, { ...context, schedule: true }));
    await worker.ready;
    if (worker.dismissed) throw codedError('ERR_SERVER_CLOSED', 'The worker has been stopped');
    return worker;
  }

  private adopt(worker: SupervisedWorker): SupervisedWorker {
    worker.onRan = (name, error) => this.runs.get(name)?.(error && unpackError(error));
    void worker.ended.then(() => {
      this.worker = undefined;
      const error = worker.lastError as Error;
      for (const end of this.runs.values()) end(error);
      if (this.runs.size > 0 || worker.dismissed) return;
      report("the schedule's worker has died: %s", stackOf(error));
    });
    return (this.worker = worker);
  }
}
