import { codedError, packError } from '../../errors.js';
import type { FromWorker, ScheduleSettings, Tick } from '../../runtime/messages.js';
import type { Stages } from '../../stages/stages.js';
import type { ScheduleEntry } from '../../types/schedule.js';
import { scheduleSettings } from './entries.js';

/** The worker's side of a schedule: it runs an entry when the supervisor says so. */
export class Runs {
  readonly settings: ScheduleSettings[];
  private readonly running = new Map<AbortController, Promise<void>>();
  /** Has `stop` resolve, although a run goes on. */
  stopWaiting!: () => void;
  private readonly givenUp = new Promise<void>((resolve) => (this.stopWaiting = resolve));

  constructor(
    private readonly entries: Record<string, ScheduleEntry>,
    private readonly stages: Stages,
    private readonly post: (message: FromWorker) => void,
  ) {
    this.settings = scheduleSettings(entries);
  }

  begin(tick: Tick): void {
    const controller = new AbortController();
    this.running.set(
      controller,
      this.run(tick, controller).finally(() => this.running.delete(controller)),
    );
  }

  /** Tells every run to end, and resolves when they have. */
  async stop(): Promise<void> {
    for (const controller of this.running.keys()) {
      controller.abort(codedError('ERR_SERVER_CLOSED', 'The server is closing'));
    }
    await Promise.race([Promise.all(this.running.values()), this.givenUp]);
  }

  private async run({ name, at }: Tick, controller: AbortController): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    try {
      // An app may make its entries from what it reads as it loads.
      if (!Object.hasOwn(this.entries, name)) throw codedError('ERR_INVALID_APP', 'The app has lost this entry');
      const entry = this.entries[name];
      const overrun = (): void =>
        controller.abort(codedError('ERR_HANDLER_TIMEOUT', `It took longer than its timeoutMs (${entry.timeoutMs})`));
      if (entry.timeoutMs) timer = setTimeout(overrun, entry.timeoutMs);
      await this.stages.outsideRequests(() => entry.run({ signal: controller.signal, scheduledAt: new Date(at) }));
      this.post({ type: 'ran', name, error: undefined });
    } catch (error) {
      this.post({ type: 'ran', name, error: packError(error) });
    } finally {
      clearTimeout(timer);
    }
  }
}
