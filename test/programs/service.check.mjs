// One visit to an ordinary service gives the same replies, rows and counts under `node` and under `--offload`.
import fs from 'node:fs';
import path from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import ExcelJS from 'exceljs';
import { io } from 'socket.io-client';
import t from 'tap';
import { digest, noise, scratch, until } from '../support/index.mjs';
import { app, start, visitor } from './support.mjs';

/** The others have the time in them, or the length of something that has. */
const HEADERS = ['content-type', 'content-disposition', 'x-ratelimit-limit', 'x-ratelimit-remaining'];

async function cellsOf(bytes) {
  const book = await new ExcelJS.Workbook().xlsx.load(bytes);
  return digest(JSON.stringify(book.worksheets[0].getSheetValues()));
}

async function visit(t, flags) {
  const DATA_DIR = scratch(t);
  const options = { env: { DATA_DIR }, probe: '/health', underNode: !flags };
  const server = await start(t, [...(flags ?? []), app('service.cjs')], options);
  const client = visitor(server);
  const replies = [];
  async function send(target, init) {
    const { status, headers, body } = await client.send(target, init);
    const content = headers.has('content-disposition') ? await cellsOf(body) : String(body);
    replies.push([target, status, content, headers.has('set-cookie'), ...HEADERS.map((name) => headers.get(name))]);
    return headers;
  }
  const post = (target, value) =>
    send(target, { method: 'POST', body: JSON.stringify(value), headers: { 'Content-Type': 'application/json' } });

  await send('/exports/catalogue');
  await post('/login', { name: 'ann', password: 'wrong' });
  const Cookie = (await post('/login', { name: 'ann', password: 'secret' })).get('set-cookie').split(';')[0];
  const events = [];
  const socket = io(server.url, { transports: ['websocket'], extraHeaders: { Cookie }, reconnection: false });
  t.teardown(() => socket.close());
  socket.onAny((...event) => events.push(event));
  await until(() => socket.connected);

  const body = new FormData();
  body.set('file', new Blob([noise(300_000)]), 'logo.png');
  await send('/uploads', { method: 'POST', body });
  await until(() => events.length === 1);
  await send('/exports/quota');
  for (const product of [7, 8, 9]) {
    await send(`/products/${product}`);
    await post('/orders', { product });
    await send('/exports/catalogue');
    await send('/me');
    await until(
      () => events.length === 1 + replies.filter(([to, status]) => /orders|catalogue/.test(to) && status < 300).length,
    );
  }
  await send('/exports/quota');
  await post('/logout', {});
  await send('/exports/catalogue');

  const counts = String((await client.send('/metrics')).body)
    .match(/^shop_(?!export_seconds_sum).*/gm)
    .sort();
  const db = new DatabaseSync(path.join(DATA_DIR, 'shop.db'), { timeout: 10_000 });
  t.teardown(() => db.close());
  const all = (sql) => db.prepare(sql).all().map(Object.values);
  // All copies are up by now, so any that runs the job has done so by two periods on.
  const periods = () => all('SELECT DISTINCT period FROM invoices').length;
  const before = periods();
  await until(() => periods() >= before + 2);
  const uploads = path.join(DATA_DIR, 'uploads');
  return {
    replies,
    events,
    counts,
    rows: ['users', 'orders', 'uploads', 'exports'].map((table) => all(`SELECT * FROM ${table}`)),
    invoicesPerPeriod: all('SELECT DISTINCT count(*) FROM invoices GROUP BY period').flat(),
    files: fs.readdirSync(uploads).map((name) => digest(fs.readFileSync(path.join(uploads, name)))),
  };
}

let expected;

t.test('under node', async (t) => {
  expected = await visit(t);
  const exports = expected.replies.filter(([target]) => target === '/exports/catalogue');
  t.same(
    exports.map(([, status]) => status),
    [401, 200, 200, 429, 401],
  );
  t.same(
    expected.events.map(([name]) => name),
    ['upload', 'order', 'export', 'order', 'export', 'order'],
  );
  t.ok(expected.counts.includes('shop_export_seconds_count 2'));
  t.same(expected.invoicesPerPeriod, [1]);
});

for (const flags of [
  ['--offload', 'GET /exports/catalogue'],
  ['--workers', '3', '--offload', 'GET /exports/catalogue', '--offload', 'POST /login', '--offload', 'POST /uploads'],
  ['--workers', '2'],
]) {
  t.test(flags.join(' '), async (t) => t.strictSame(await visit(t, flags), expected));
}
