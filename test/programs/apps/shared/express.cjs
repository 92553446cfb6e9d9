// Sessions and rate limits under Express. Each route is there twice, and the tests offload those under /there.
const { randomBytes } = require('node:crypto');

module.exports = ({ express, session, memorystore, limits: { rateLimit }, flexible, cookieParser }) => {
  const routes = express.Router();
  const secret = () => randomBytes(16).toString('hex');
  const settings = { resave: false, saveUninitialized: false };
  const visit = (req, res) => res.json((req.session.visits = (req.session.visits ?? 0) + 1));
  const ok = (req, res) => res.json('ok');

  routes.get('/pid', (req, res) => res.json(process.pid));
  routes.use('/own', session({ ...settings, name: 'own', secret: secret() }));
  routes.use('/parsed', cookieParser(secret()), session({ ...settings, name: 'parsed' }));
  const store = new (memorystore(session))({ ttl: (options, { cookie }) => cookie.maxAge.valueOf() });
  store.clear();
  routes.use('/lru', session({ ...settings, name: 'lru', store, secret: secret(), cookie: { maxAge: 600_000 } }));
  routes.get('/:store/visit', visit);
  routes.get('/:store/count', (req, res) => req.sessionStore.length((error, count) => res.json(count)));
  routes.get('/:store/logout', (req, res) => req.session.destroy(() => res.json('out')));

  class Outside extends session.Store {
    get = (id, callback) => callback();
    set = (id, data, callback) => callback();
    length = (callback) => callback(null, process.pid);
  }
  const outside = session({ ...settings, secret: 'fixed', store: new Outside() });
  routes.get('/outside', outside, (req, res) => req.sessionStore.length((error, pid) => res.json(pid)));

  const limit = (count) => rateLimit({ windowMs: 600_000, max: count, keyGenerator: () => 'client' });
  const [first, second] = [limit(2), limit(2)];
  routes.get('/first', first, ok);
  routes.get('/second', second, ok);
  routes.get('/forgive', async (req, res) => res.json((await first.resetKey('client')) ?? 'ok'));

  const limiter = new flexible.RateLimiterMemory({ points: 2, duration: 600 });
  limiter.penalty('client');
  const describe = (result) => [result instanceof flexible.RateLimiterRes, result.consumedPoints];
  routes.get('/points', (req, res) =>
    limiter.consume('client').then(
      (result) => res.json(describe(result)),
      (result) => res.status(429).json(describe(result)),
    ),
  );

  const tenants = {};
  routes.get('/tenant', async (req, res) => {
    const own = (tenants[req.query.name] ??= new flexible.RateLimiterMemory({ points: 9, duration: 600 }));
    res.json((await own.consume('client')).consumedPoints);
  });

  express().use(['/here', '/there'], routes).listen(process.env.PORT, '127.0.0.1');
};
