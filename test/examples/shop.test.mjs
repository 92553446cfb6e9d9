// Drives the shop through a day, started as its first lines say.
import path from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import t from 'tap';
import { checkPage, metricsOf } from '../metrics/page.mjs';
import { range, request, scratch, startCli, underModels, until } from '../support/index.mjs';

const DAY_MS = 24 * 3600 * 1000;

underModels(t, ['seda', 'symped'], async (t, { options: { model } }) => {
  const file = path.join(scratch(t), 'shop.db');
  const flags = ['--watch', '--port', '0', '--admin-port', '0', '--workers', '2', '--model', model];
  const server = await startCli(t, ['serve', '--config', 'examples/shop/pentaloop.json', ...flags], {
    env: { SHOP_DB: file, SHOP_PURGE_CRON: '* * * * * *' },
  });
  [, server.adminUrl] = await server.logged(/admin on (\S+)/);
  const get = (target, options) => fetch(server.url + target, options);
  const order = (body) => request(server, '/api/orders', { body: JSON.stringify(body) });
  const reaches = (series, value) => until(async () => (await metricsOf(server))[series] === value, series);

  const page = await get('/');
  t.match([page.headers.get('content-encoding'), await page.text()], [/./, '<title>Shop']);
  t.match(await (await get('/api/products')).json(), [{ name: 'coffee', cents: 1250 }]);

  const live = (await get('/api/live')).body.pipeThrough(new TextDecoderStream());
  let events = '';
  const listening = (async () => {
    for await (const text of live) events += text;
  })();
  await reaches('shop_viewers', 1);
  const replies = await Promise.all(range(21).map((n) => order({ product: 'tea', quantity: n + 1 })));
  t.equal(new Set(replies.map(({ json }) => json.id)).size, 21);
  t.match((await request(server, replies[2].headers.location)).json, { quantity: 3, cents: 1920 });
  t.ok(await until(() => events.match(/^data: .*"tea"/gm)?.length === 21), 'the dashboard has seen each order');

  t.match(await order({ product: 'tea', quantity: 0 }), { status: 422, text: /quantity/ });
  t.match(await order({ product: "tea' OR 1", quantity: 1 }), { status: 422, text: /no such product/ });
  t.match(await request(server, '/api/orders', { body: '{' }), { status: 400 });
  t.match(await request(server, '/api/orders/none'), { status: 404 });

  server.child.kill('SIGHUP');
  await t.resolves(listening, 'a reload ends the stream properly');
  await reaches('shop_viewers', 0);

  const db = new DatabaseSync(file, { timeout: 30_000 });
  const add = db.prepare("INSERT INTO orders (product, quantity, cents, at) VALUES ('cup', 1, ?, ?)");
  const yesterday = Date.now() - DAY_MS;
  db.exec('BEGIN IMMEDIATE');
  for (const n of range(600)) add.run(n, yesterday - 100 * DAY_MS);
  for (const cents of [100, 900, 200, 400]) add.run(cents, yesterday);
  db.exec('COMMIT');
  db.close();
  await reaches('shop_purged_orders_total', 600);

  const [cups, ...tea] = await (await get('/api/report')).json();
  const day = new Date(yesterday).toISOString().slice(0, 10);
  t.same(cups, { day, product: 'cup', orders: 4, cents: 1600, medianCents: 300 });
  t.equal(
    tea.reduce((sum, { cents }) => sum + cents, 0),
    231 * 640,
  );
  t.has(await metricsOf(server), { 'shop_orders_total{product="tea"}': 21, shop_report_seconds_count: 1 });
  await checkPage(t, server);
  server.child.kill('SIGTERM');
  t.has(await server.exit(), { code: 0 });
});
