import fs from 'node:fs';
import { fileURLToPath } from 'node:url';
import { counter, gauge, histogram } from 'pentaloop/io';
import t from 'tap';
import { appFile, eachModel, outcome, request, spawnNode, start, until } from '../support/index.mjs';
import { admin, checkPage, metricsOf } from './page.mjs';

const app = fileURLToPath(new URL('app.mjs', import.meta.url));
const times = (count, work) => Promise.all(Array.from({ length: count }, (_, n) => work(n)));

eachModel(t, async (t, { options }) => {
  t.capture(console, 'error');
  const server = await start(t, app, { ...options, workers: options.workers && 2, admin });
  const order = () => times(20, (n) => request(server, `/order?kind=book&size=${n}`));
  t.has(await metricsOf(server), { shop_revenue_total: 0, shop_stock: 0 }, 'they show before their first use');

  await request(server, '/restock');
  await order();
  await times(6, () => request(server, '/busy'));
  t.has(await metricsOf(server), { 'shop_orders_total{kind="book"}': 20, shop_stock: 80, shop_busy: 6 });

  await server.reload();
  await until(async () => (await metricsOf(server)).shop_busy === 0, "the old workers' values to go");
  await order();
  const { length } = server.stats().workers;
  await outcome(request(server, '/exit'));
  await until(() => server.stats().restarts === 1 && server.stats().workers.length >= length);
  await order();
  await request(server, '/busy');
  await request(server, '/threads');
  const size = (suffix, more = '') => `shop_size_bytes_${suffix}{kind="book",paid="true"${more}}`;
  t.has(await metricsOf(server), {
    'shop_orders_total{kind="book"}': 60,
    shop_revenue_total: 40_015,
    shop_stock: 40,
    shop_busy: 1,
    [size('bucket', ',le="1"')]: 6,
    [size('bucket', ',le="10"')]: 33,
    [size('bucket', ',le="+Inf"')]: 60,
    [size('count')]: 60,
    [size('sum')]: 570,
  });
  await checkPage(t, server);
});

t.test('they show while the only worker is stuck', async (t) => {
  t.capture(console, 'error');
  const server = await start(t, app, { model: 'sped', admin });
  void outcome(request(server, '/stick'));
  t.ok(await until(async () => (await metricsOf(server))['shop_orders_total{kind="stuck"}'] === 1));
});

t.test("a client's text stays a label's value, and the series are bounded", async (t) => {
  const server = await start(t, app, { model: 'amped', workers: 2, admin });
  const order = (kind) => request(server, `/order?kind=${encodeURIComponent(kind)}`);
  for (const kind of ['a"} 9\nb{c="\\', 'é€😀', 'x'.repeat(300), 'x'.repeat(400), `${'y'.repeat(199)}😀`]) {
    await order(kind);
  }
  await request(server, '/order');
  for (let n = 0; n < 30; n++) await order(`kind-${n}`);
  const orders = Object.entries(await metricsOf(server)).filter(([series]) => series.startsWith('shop_orders'));
  t.same(Object.fromEntries(orders.map(([series, value]) => [series.slice(24, -2), value])), {
    'a\\"} 9\\nb{c=\\"\\\\': 1,
    'é€😀': 1,
    ['x'.repeat(200)]: 2,
    [`${'y'.repeat(199)}\ufffd`]: 1,
    '': 1,
    'kind-0': 1,
    'kind-1': 1,
    'kind-2': 1,
    '(other)': 27,
  });
  await checkPage(t, server);
});

t.test('a full table loses no count', async (t) => {
  const dist = (file) => JSON.stringify(new URL(`../../dist/monitoring/metrics/${file}.js`, import.meta.url));
  // The page would have millions of lines, so this reads the table itself.
  const script = `import { histogram } from 'pentaloop/io';
    import { ownPlace } from ${dist('place')};
    import { readTables } from ${dist('read')};
    import { Table } from ${dist('table')};
    const wide = histogram('wide', { labels: ['n'], maxSeries: 100_000, buckets: [...Array(100).keys()] });
    for (let n = 0; n < 30_000; n++) wide.observe({ n }, 1);
    const series = [...readTables([new Table(ownPlace().fd)])[0].series.values()];
    console.log(series.at(-1).values[0], series.reduce((sum, { cells }) => sum + cells[1], 0));`;
  t.match(await spawnNode(t, [appFile(t, script)]).exit(), { stdout: '(other) 30000\n', stderr: /wide has no room/ });
});

t.test('a reload may change a metric, and one that fails changes nothing', async (t) => {
  const source = (buckets, more = '') => `import { histogram } from 'pentaloop/io';
    histogram('wait_seconds', { buckets: [${buckets}] }).observe(1); ${more}
    export default { http: () => 'ok' };`;
  const file = appFile(t, source(1));
  const server = await start(t, file, { model: 'sped', admin });
  const bounds = async () =>
    Object.keys(await metricsOf(server)).flatMap((key) => /^wait.*le="(\d)"/.exec(key)?.[1] ?? []);
  fs.writeFileSync(file, source(2, 'throw new Error("broken");'));
  await t.rejects(server.reload(), /broken/);
  t.same(await bounds(), ['1']);
  fs.writeFileSync(file, source([3, 4]));
  await server.reload();
  t.same(await bounds(), ['3', '4']);
});

t.test('the script that serves has metrics too, and so has an app that is given directly', async (t) => {
  const early = counter('script_starts_total');
  early.inc();
  t.has(await metricsOf(await start(t, app, { model: 'sped', admin })), { script_starts_total: 1, shop_stock: 0 });
  const server = await start(t, { http: () => (early.inc(2), 'ok') }, { admin });
  await request(server, '/');
  counter('script_starts_total').inc();
  t.has(await metricsOf(server), { script_starts_total: 4 });
});

t.test('mistakes are named', async (t) => {
  const hits = counter('hits_total', { labels: ['page'] });
  const wait = histogram('wait');
  for (const [mistake, message] of [
    [() => counter('1st'), /metric's name/],
    [() => counter('a-b'), /metric's name/],
    [() => counter('pentaloop_requests_total'), /metric's name/],
    [() => counter('a', { labelNames: ['b'] }), /no option "labelNames"/],
    [() => counter('a', { labels: ['b', 'b'] }), /labels of a/],
    [() => counter('a', { labels: ['__name__'] }), /labels of a/],
    [() => counter('a', { maxSeries: 0 }), /maxSeries of a/],
    [() => histogram('a', { labels: ['le'] }), /other than le/],
    [() => histogram('a', { buckets: [2, 1] }), /buckets of a/],
    [() => gauge('hits_total'), /clashes with the counter hits_total/],
    [() => gauge('wait_count'), /clashes with the histogram wait/],
    [() => hits.inc({ pgae: '/' }), /no label 'pgae'; it has page/],
    [() => hits.inc(-1), /0 or more/],
    [() => hits.inc('/'), /finite number/],
    [() => hits.inc({ page: '/' }, NaN), /finite number/],
    [() => wait.observe(), /finite number/],
  ]) {
    t.throws(mistake, { code: 'ERR_INVALID_OPTION', message });
  }
});
