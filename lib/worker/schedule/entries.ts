import { checkMembers, invalidApp } from '../../runtime/check-app.js';
import type { ScheduleSettings } from '../../runtime/messages.js';
import type { ScheduleEntry } from '../../types/schedule.js';
import { describe, isIntegerIn, isObject } from '../../values.js';

/** Checks an app's `schedule` but for the expressions, which only the supervisor reads. */
export function scheduleSettings(entries: Record<string, ScheduleEntry>): ScheduleSettings[] {
  return Object.entries(entries).map(([name, entry]) => {
    const refuse = (member: string, expected: string, value: unknown): Error =>
      invalidApp(`The app's schedule.${name}${member} must be ${expected}, not ${describe(value)}`);
    if (!isObject(entry as unknown)) throw refuse('', 'an object such as { cron, run }', entry);
    checkMembers(entry, `schedule.${name}.`, ['run'], ['cron', 'timezone', 'timeoutMs']);
    const { cron, timezone, timeoutMs = 0 } = entry;
    if (!entry.run) throw invalidApp(`The app's schedule.${name}.run is missing`);
    if (typeof cron !== 'string') throw refuse('.cron', "an expression such as '0 3 * * *'", cron);
    if (timezone !== undefined && (typeof timezone !== 'string' || timezone === '')) {
      throw refuse('.timezone', "a name such as 'Europe/Paris'", timezone);
    }
    if (!isIntegerIn(timeoutMs, 0, 2 ** 30)) throw refuse('.timeoutMs', `a whole number up to ${2 ** 30}`, timeoutMs);
    return { name, cron, timezone, timeoutMs };
  });
}
