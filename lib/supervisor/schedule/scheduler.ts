import { stackOf } from '../../errors.js';
import type { ScheduleFigures } from '../../monitoring/worker-list.js';
import { report } from '../../report.js';
import type { ScheduleSettings } from '../../runtime/messages.js';
import { parse, Timetable } from './timetable.js';
import type { Generation } from '../generation.js';
import { ScheduleWorker } from './schedule-worker.js';

interface Entry {
  settings: ScheduleSettings;
  timetable: Timetable;
  figures: Omit<ScheduleFigures, 'name' | 'nextMs'>;
  /** Whether a tick has been skipped during this run. */
  late: boolean;
}

/** Keeps the time for an app's `schedule`. It outlasts all workers, so no reload or crash can double a tick. */
export class Scheduler {
  /** Also those that a reload has dropped, whose last run may still be going when the next brings them back. */
  private readonly entries = new Map<string, Entry>();
  private current: Entry[] = [];
  private worker: ScheduleWorker | undefined;

  constructor(private readonly onChange: () => void) {}

  get figures(): ScheduleFigures[] {
    return this.current.map(({ settings, timetable, figures }) => ({
      ...figures,
      name: settings.name,
      nextMs: timetable.due,
    }));
  }

  /** Throws if an entry is wrong. Returns what puts these in force, given the workers that have loaded them. */
  prepare(all: ScheduleSettings[]): (generation: Generation) => void {
    const parsed = all.map((settings) => ({ settings, next: parse(settings) }));
    return (generation) => {
      this.stop();
      const before = this.current;
      this.current = parsed.map(({ settings, next }) => {
        const entry = Object.assign(this.entries.get(settings.name) ?? this.add(settings), { settings });
        entry.timetable.follow(next);
        return entry;
      });
      for (const dropped of before) if (!this.current.includes(dropped)) dropped.timetable.due = Infinity;
      this.worker?.retire();
      this.worker = all.length === 0 ? undefined : new ScheduleWorker(generation);
    };
  }

  /** No tick follows. Closing the workers ends the runs. */
  stop(): void {
    for (const { timetable } of this.current) timetable.stop();
  }

  private add(settings: ScheduleSettings): Entry {
    const figures = { runs: 0, failures: 0, skipped: 0, running: false, lastSuccessMs: 0 };
    const timetable = new Timetable((at) => void this.tick(entry, at).finally(this.onChange));
    const entry: Entry = { settings, timetable, figures, late: false };
    this.entries.set(settings.name, entry);
    return entry;
  }

  private async tick(entry: Entry, at: number): Promise<void> {
    const { settings, figures } = entry;
    if (figures.running) {
      figures.skipped++;
      if (!entry.late) report('schedule.%s is still running, so its ticks are skipped', settings.name);
      entry.late = true;
      return;
    }
    figures.runs++;
    figures.running = true;
    this.onChange();
    const error = await (this.worker as ScheduleWorker).run(settings, at);
    figures.running = entry.late = false;
    if (!error) return void (figures.lastSuccessMs = Date.now());
    figures.failures++;
    report('schedule.%s failed: %s', settings.name, stackOf(error));
  }
}
