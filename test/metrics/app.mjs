import { once } from 'node:events';
import { isMainThread, Worker, workerData } from 'node:worker_threads';
import { counter, gauge, histogram } from 'pentaloop/io';

const orders = counter('shop_orders_total', { help: 'Orders,\nwith a \\', labels: ['kind'], maxSeries: 8 });
const revenue = counter('shop_revenue_total');
const stock = gauge('shop_stock');
const busy = gauge('shop_busy', { perWorker: true });
const sizes = histogram('shop_size_bytes', { labels: ['kind', 'paid'], buckets: [1, 10] });

if (!isMainThread && workerData === 'helper') for (let i = 0; i < 20_000; i++) revenue.inc();

const done = (work) => async (req) => (await work(req), 'done');

export default {
  routes: {
    '/order': done(({ query }) => {
      orders.inc({ kind: query.get('kind') ?? undefined });
      revenue.inc(0.25);
      stock.dec();
      sizes.observe({ kind: 'book', paid: true }, Number(query.get('size') ?? 1));
    }),
    '/restock': done(() => stock.set(100)),
    '/busy': done(() => busy.inc()),
    '/threads': done(() =>
      Promise.all([1, 2].map(() => once(new Worker(new URL(import.meta.url), { workerData: 'helper' }), 'exit'))),
    ),
    '/stick': () => {
      orders.inc({ kind: 'stuck' });
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
    },
    '/exit': () => process.exit(1),
  },
};
