// Daylight saving time.
import t from 'tap';
import { parse } from '../../dist/supervisor/schedule/timetable.js';

/** The ticks in the 24 hours after `from`, in UTC. */
function ticks(cron, timezone, from) {
  const next = parse({ name: 'job', cron, timezone });
  const start = Date.parse(`${from}Z`);
  const times = [];
  for (let at = next(start); at <= start + 24 * 3600 * 1000; at = next(at)) times.push(new Date(at).toISOString());
  return times.map((time) => time.slice(11, 16)).join(' ');
}

const SPRING = ['Europe/Paris', '2027-03-27T22:30'];
const AUTUMN = ['Europe/Paris', '2027-10-30T21:30'];

t.test('a time that is skipped runs at the change, and one that is repeated runs the first time', async (t) => {
  for (const [cron, where, expected] of [
    ['0 2,14 * * *', SPRING, '01:00 12:00'],
    ['0 2,14 * * *', AUTUMN, '00:00 13:00'],
    ['0 1-4 * * *', SPRING, '00:00 01:00 02:00'],
    ['0 1-4 * * *', AUTUMN, '23:00 00:00 02:00 03:00'],
    ['30 2-23/12 * * *', SPRING, '01:00 12:30'],
    ['30 2-23/12 * * *', AUTUMN, '00:30 13:30'],
    ['0 */2 * * *', SPRING, '23:00 01:00 02:00 04:00 06:00 08:00 10:00 12:00 14:00 16:00 18:00 20:00 22:00'],
    ['0 */2 * * *', AUTUMN, '22:00 00:00 03:00 05:00 07:00 09:00 11:00 13:00 15:00 17:00 19:00 21:00'],
    ['10,40 2 * * *', SPRING, '01:00'],
    ['10,40 2 * * *', AUTUMN, '00:10 00:40'],
    ['*/20 2 * * *', AUTUMN, '00:00 00:20 00:40'],
    ['10,40 2 * * *', ['Europe/Paris', '2027-10-31T01:05'], ''],
    // By half an hour.
    ['15,45 2 * * *', ['Australia/Lord_Howe', '2027-10-02T12:00'], '15:30 15:45'],
    ['15,45 1 * * *', ['Australia/Lord_Howe', '2027-04-03T12:00'], '14:15 14:45'],
    // From midnight, back to midnight, and to midnight.
    ['0 0,12 * * *', ['America/Havana', '2027-03-14T00:00'], '05:00 16:00'],
    ['0 0,12 * * *', ['America/Havana', '2027-11-07T00:00'], '04:00 17:00'],
    ['30 23 * * *', ['America/Nuuk', '2027-03-27T12:00'], '01:00'],
    ['30 23 * * 6', ['America/Nuuk', '2027-03-27T12:00'], '01:00'],
    ['@daily', ['Asia/Kolkata', '2027-03-27T12:00'], '18:30'],
    ['@daily', ['UTC', '2027-03-27T12:00'], '00:00'],
  ]) {
    t.equal(ticks(cron, ...where), expected, `${cron} in ${where.join(' from ')}`);
  }
});

t.test('an entry for every hour keeps its pace', async (t) => {
  for (const cron of ['0 * * * *', '0 0-23 * * *', '@hourly']) {
    for (const where of [SPRING, AUTUMN]) t.equal(new Set(ticks(cron, ...where).split(' ')).size, 24, cron);
  }
});
