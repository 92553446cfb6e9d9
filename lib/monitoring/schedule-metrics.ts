import type { Counters } from '../bridge/counters.js';
import { metric, type Series } from './exposition.js';
import type { WorkerList, ScheduleFigures } from './worker-list.js';

export function ofSchedule(_: Counters, { schedule = [] }: WorkerList): string[] {
  const read = (value: (figures: ScheduleFigures) => number): Series<number> =>
    schedule.map((figures) => [{ entry: figures.name }, value(figures)]);
  const table: [name: string, help: string, value: (figures: ScheduleFigures) => number][] = [
    ['runs_total', 'Runs begun.', ({ runs }) => runs],
    ['failures_total', 'Runs that threw, or whose worker died.', ({ failures }) => failures],
    ['skipped_total', 'Ticks that came while the last run went on.', ({ skipped }) => skipped],
    ['running', '1 during a run.', ({ running }) => Number(running)],
    ['last_success_timestamp_seconds', 'When a run last ended well, or 0.', ({ lastSuccessMs }) => lastSuccessMs / 1e3],
    ['next_run_timestamp_seconds', 'When the next tick is due.', ({ nextMs }) => nextMs / 1e3],
  ];
  return table.map(([name, help, value]) => metric(`schedule_${name}`, help, read(value)));
}
