import { Cron, CronPattern } from 'croner';
import { invalidApp } from '../../runtime/check-app.js';
import type { ScheduleSettings } from '../../runtime/messages.js';
import { describe } from '../../values.js';
import { WallClock } from './wall-clock.js';

/** Timers count the time that the machine runs, so only a look at the clock shows that it was set, or has slept. */
const LONGEST_WAIT_MS = 10_000;

/** From a time to that of the first tick after it. */
export type NextTick = (afterMs: number) => number;

/** Throws for an expression or a zone that is wrong, and for one that names no time to come. */
export function parse({ name, cron, timezone }: ScheduleSettings): NextTick {
  const refuse = (member: string, value: unknown, why: string): Error =>
    invalidApp(`The app's schedule.${name}.${member}, ${describe(value)}, ${why}`);
  try {
    if (timezone) new Intl.DateTimeFormat('en', { timeZone: timezone });
  } catch {
    throw refuse('timezone', timezone, "is no time zone: use a name such as 'Europe/Paris'");
  }
  // croner also takes a date or a year, with which the app would fail to start once that has passed.
  if (!/^(@\w+|\S+(\s+\S+){4,5})$/.test(cron.trim())) throw refuse('cron', cron, 'must have five fields, or six');
  let job: Cron;
  try {
    job = new Cron(cron, { timezone });
  } catch (error) {
    throw refuse('cron', cron, `is wrong: ${(error as Error).message.replace(/^CronPattern: /, '')}`);
  }
  if (!job.nextRun()) throw refuse('cron', cron, 'never comes');
  // An entry for every hour keeps its pace when the clocks change, which is what croner does with it.
  if (new CronPattern(cron).hour.every(Boolean)) return ticksOf(job);
  return onceEach(ticksOf(new Cron(cron, { utcOffset: 0 })), new WallClock(timezone));
}

function ticksOf(job: Cron): NextTick {
  return (afterMs) => job.nextRun(new Date(afterMs))?.getTime() ?? Infinity;
}

/**
 * A tick when the clock first reaches each of its readings. croner's `fixedTimeRule` does that only for expressions
 * without a step, and loses a run where the clocks skip to midnight.
 */
function onceEach(nextReading: NextTick, clock: WallClock): NextTick {
  return (afterMs) => {
    for (let reading = nextReading(clock.readingAt(afterMs)); reading < Infinity; reading = nextReading(reading)) {
      const atMs = clock.firstReaches(reading);
      if (atMs > afterMs) return atMs;
    }
    return Infinity;
  };
}

/** Calls `onTick` once for each time that comes. Times that pass while it cannot look make one late call. */
export class Timetable {
  due = Infinity;
  private last = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly onTick: (atMs: number) => void) {}

  follow(next: NextTick): void {
    this.stop();
    // A tick that is due under the old expression, and has yet to be seen, is not lost if the new one has it too.
    this.due = next(Math.max(this.last, Math.min(Date.now(), this.due - 1)));
    this.wait(next);
  }

  stop(): void {
    clearTimeout(this.timer);
  }

  private wait(next: NextTick): void {
    this.timer = setTimeout(() => this.look(next), Math.max(0, Math.min(this.due - Date.now(), LONGEST_WAIT_MS)));
  }

  private look(next: NextTick): void {
    const [now, due] = [Date.now(), this.due];
    if (now < due) return this.wait(next);
    this.last = now;
    this.due = next(now);
    this.wait(next);
    this.onTick(due);
  }
}
