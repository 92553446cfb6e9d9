// Every kind of metric of prom-client, in two registries.
module.exports = ({ express, prom }) => {
  const { Counter, Gauge, Histogram, Summary, Registry, register } = prom;
  const custom = new Registry();
  const about = (name, more) => ({ name, help: name, labelNames: ['kind'], ...more });
  prom.collectDefaultMetrics();
  new Counter({ name: 'starts', help: 'starts' }).inc();
  const jobs = new Counter(about('jobs'));
  const otherJobs = new Counter(about('jobs', { registers: [custom] }));
  const finished = new Counter({ name: 'finished', help: 'finished' });
  const depth = new Gauge(about('depth'));
  const sizes = new Histogram(about('sizes', { buckets: [1, 10] }));
  const waits = new Summary(about('waits', { percentiles: [0.5] }));
  const timed = new Histogram(about('timed', { buckets: [600] }));
  let lazy;

  const routes = express.Router();
  routes.get('/pid', (req, res) => res.json(process.pid));
  routes.get('/work', (req, res) => {
    const end = timed.startTimer();
    res.on('finish', () => finished.inc());
    jobs.inc({ kind: new URL('a:b') });
    for (let count = 0; count < 100; count++) jobs.labels('many').inc(2);
    otherJobs.inc({ kind: 'other' }, 7);
    depth.set({ kind: 'set' }, 4);
    depth.labels('down').dec();
    sizes.labels('a').observe(5);
    sizes.observe({ kind: 'a' }, 50);
    waits.labels({ kind: 'a' }).observe(3);
    (lazy ??= new Histogram({ name: 'lazy', help: 'lazy', buckets: [1] })).observe(2);
    end({ kind: 'end' });
    try {
      jobs.inc({ wrong: 1 });
    } catch (error) {
      res.json(error.name);
    }
  });
  routes.get('/reset', (req, res) => res.json(custom.resetMetrics() ?? 0));
  routes.get('/metrics', async (req, res) => res.json(await register.metrics()));
  routes.get('/custom', async (req, res) => res.json(await custom.getMetricsAsJSON()));
  routes.get('/merged', async (req, res) => res.json(await Registry.merge([custom]).metrics()));
  express().use(['/here', '/there'], routes).listen(process.env.PORT, '127.0.0.1');
};
