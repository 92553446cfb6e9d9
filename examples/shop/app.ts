// A small shop: orders in SQLite, a cheap API, a heavy report, a nightly job, live updates and metrics.
//
//     pentaloop serve --config examples/shop/pentaloop.json --watch
//
// Open http://localhost:3000, and 127.0.0.1:9100/metrics. $SHOP_DB names the database, which is shop.db otherwise.
import { setTimeout as sleep } from 'node:timers/promises';
import { defineApp, forward, type HttpRequest, publish, type Reply, subscribe } from 'pentaloop';
import { counter, gauge, histogram } from 'pentaloop/io';
import { z } from 'zod';
import { buildReport } from './report.js';
import { Store } from './store.js';

const KEEP_MS = 90 * 24 * 3600 * 1000;

const taken = counter('shop_orders_total', { help: 'Orders taken', labels: ['product'] });
const purged = counter('shop_purged_orders_total', { help: 'Orders that the nightly job has deleted' });
const viewers = gauge('shop_viewers', { help: 'Open dashboards', perWorker: true });
const reportTime = histogram('shop_report_seconds', { help: 'Time to build the report' });

const NewOrder = z.object({ product: z.string(), quantity: z.int().min(1).max(1000) });

let store: Store;

async function takeOrder(req: HttpRequest): Promise<Reply> {
  const { data, error } = NewOrder.safeParse(await req.json());
  if (!data) return { status: 422, json: { error: z.prettifyError(error) } };
  const order = store.addOrder(data.product, data.quantity);
  if (!order) return { status: 422, json: { error: 'There is no such product' } };
  taken.inc({ product: order.product });
  publish('orders', JSON.stringify(order));
  return { status: 201, headers: { Location: `/api/orders/${order.id}` }, json: order };
}

/** An order reaches every dashboard, whichever worker has taken it. */
async function* liveOrders(signal: AbortSignal): AsyncGenerator<string> {
  const orders = subscribe('orders', { signal });
  viewers.inc();
  try {
    yield 'retry: 1000\n\n';
    for await (const order of orders) yield `data: ${order}\n\n`;
  } finally {
    viewers.dec();
  }
}

export default defineApp({
  // Each worker has a connection of its own, those of the report and of the schedule too.
  init: () => void (store = new Store(process.env.SHOP_DB ?? 'shop.db')),
  dispose: () => store.close(),

  routes: {
    'GET /api/products': () => ({ json: store.products() }),
    'POST /api/orders': takeOrder,
    'GET /api/orders/:id': (req) => {
      const order = store.order(Number(req.params.id));
      return order ? { json: order } : { status: 404, json: { error: 'There is no such order' } };
    },
    'GET /api/live': (req) => ({
      headers: { 'Content-Type': 'text/event-stream', 'Cache-Control': 'no-store' },
      body: liveOrders(req.signal),
    }),
    // Under seda it gets a worker of its own, so no order waits for it.
    'GET /api/report': () => forward('report', null),
    'GET /*': { dir: './public' },
  },

  stages: {
    report: {
      queue: 8,
      handle() {
        const startedAt = performance.now();
        const report = buildReport(store.allOrders());
        reportTime.observe((performance.now() - startedAt) / 1000);
        return { json: report };
      },
    },
  },

  schedule: {
    purge: {
      cron: process.env.SHOP_PURGE_CRON ?? '0 3 * * *',
      timezone: 'UTC',
      timeoutMs: 10 * 60 * 1000,
      // In small steps: SQLite has one writer at a time, and a shutdown should not have to wait.
      async run({ signal, scheduledAt }) {
        for (let count; (count = store.deleteSomeBefore(scheduledAt.getTime() - KEEP_MS)) > 0;) {
          purged.inc(count);
          await sleep(10, undefined, { signal });
        }
      },
    },
  },
});
