import fs from 'node:fs';
import t from 'tap';
import { request } from '../support/index.mjs';
import { startSite } from './site.mjs';

// The third form has no zone, and still means GMT.
process.env.TZ = 'Asia/Tokyo';
const { server, at } = await startSite(t, { model: 'sped' });
fs.utimesSync(at('public/a.txt'), 0, new Date('2020-01-02T03:04:05Z'));
const statusWith = async (headers) => (await request(server, '/static/a.txt', { headers })).status;
const statuses = async (date) => [
  await statusWith({ 'If-Modified-Since': date }),
  await statusWith({ 'If-Unmodified-Since': date }),
];

await t.test('each form of an HTTP date counts, to the second', async (t) => {
  for (const form of ['Thu, 02 Jan 2020 03:04:# GMT', 'Thursday, 02-Jan-20 03:04:# GMT', 'Thu Jan  2 03:04:# 2020']) {
    t.same(await statuses(form.replace('#', '04')), [200, 412], form);
    t.same(await statuses(form.replace('#', '05')), [304, 200], form);
  }
  t.same(await statuses('Sunday, 01-Jan-68 00:00:00 GMT'), [304, 200], 'a year less than 50 ahead');
});

await t.test('anything else is ignored', async (t) => {
  for (const year of [1999, 2999]) {
    const date = `Tue, 01 Jan ${year} 00:00:00 GMT`;
    const near = [date.toLowerCase(), date.replace('GMT', '+0000'), date.replace('01 Jan', '31 Feb'), `${date}; a=1`];
    for (const text of [`${year}-01-01`, `${year}`, `Jan 1 ${year}`, date.slice(5), [date, date], ...near]) {
      t.same(await statuses(text), [200, 200], String(text));
    }
  }
  t.equal(await statusWith({ Range: 'bytes=0-1', 'If-Range': '2020-01-02T03:04:05Z' }), 200, 'If-Range fails');
  const later = { 'If-Modified-Since': 'Tue, 01 Jan 2999 00:00:00 GMT' };
  t.equal(await statusWith({ 'If-None-Match': '', ...later }), 200, 'as is a date beside If-None-Match');
});
