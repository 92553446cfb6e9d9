// The cost of a counter's inc(), in pentaloop/io or in prom-client. A second argument adds two labels.
const [library, labelled] = process.argv.slice(2);
const labels = labelled ? ['kind', 'status'] : [];
const orders =
  library === 'pentaloop'
    ? (await import('../../dist/io/index.js')).counter('orders_total', { labels })
    : new (await import('prom-client')).Counter({ name: 'orders_total', help: 'Orders', labelNames: labels });

const KINDS = ['book', 'film', 'game', 'song'];
const BATCH = 100_000;

function batch() {
  if (labelled) for (let n = 0; n < BATCH; n++) orders.inc({ kind: KINDS[n & 3], status: 200 });
  else for (let n = 0; n < BATCH; n++) orders.inc();
}

for (let n = 0; n < 10; n++) batch();
const before = process.cpuUsage();
let count = 0;
for (const end = performance.now() + Number(process.env.DURATION_MS); performance.now() < end; count += BATCH) batch();
const { user, system } = process.cpuUsage(before);
console.log(JSON.stringify({ incNs: ((user + system) * 1000) / count }));
