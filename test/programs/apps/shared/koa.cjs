// Three Koa apps, whose sessions are in a cookie, in a Map, and in something that takes time as a database does.
const { randomBytes } = require('node:crypto');
const { createServer } = require('node:http');
const { setTimeout: sleep } = require('node:timers/promises');

module.exports = ({ Koa, session }) => {
  const map = new Map();
  const stores = {
    cookie: undefined,
    map: {
      get: async (key) => map.get(key),
      async set(key, value) {
        if (value.visits > 4) throw Object.assign(new Error('full'), { code: 'E_FULL' });
        map.set(key, value);
      },
      destroy: async (key) => void map.delete(key),
    },
    outside: { get: () => sleep(20, { visits: process.pid - 1 }), set: () => sleep(20), destroy: () => sleep(20) },
  };
  const listeners = {};
  for (const [key, store] of Object.entries(stores)) {
    const app = new Koa();
    app.keys = [randomBytes(16).toString('hex')];
    app.use((ctx, next) => next().catch((error) => (ctx.body = JSON.stringify([error.message, error.code]))));
    app.use(session({ key, store }, app));
    app.use((ctx) => (ctx.body = String((ctx.session.visits = (ctx.session.visits ?? 0) + 1))));
    listeners[key] = app.callback();
  }
  const pid = (req, res) => res.end(String(process.pid));
  createServer((req, res) => (listeners[req.url.split('/')[2]] ?? pid)(req, res)).listen(process.env.PORT, '127.0.0.1');
};
