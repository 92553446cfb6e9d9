// Sessions and rate limits under Fastify.
const { randomBytes } = require('node:crypto');

class Cart {
  items = ['tea'];
}

module.exports = async ({ fastify, cookie, session, rateLimit }) => {
  const app = fastify();
  await app.register(cookie);
  await app.register(session, { secret: randomBytes(32).toString('hex'), cookie: { secure: false, maxAge: 600_000 } });
  await app.register(rateLimit, { max: 3, timeWindow: 600_000 });
  const free = { config: { rateLimit: false } };
  const own = { config: { rateLimit: { max: 2, timeWindow: 600_000 } } };
  app.get('/:where/pid', free, () => process.pid);
  app.get('/:where/visit', free, ({ session }) => (session.visits = (session.visits ?? 0) + 1));
  app.get('/:where/fill', free, ({ session }) => (Object.assign(session, { cart: new Cart(), at: new Date(5) }), 0));
  app.get('/:where/cart', free, ({ session: { cart, at } }) => [cart.items, at.getTime(), cart instanceof Cart]);
  app.get('/:where/renew', free, (request) => request.session.regenerate(['visits']).then(() => 0));
  app.get('/:where/global', () => 0);
  app.get('/:where/first', own, () => 0);
  app.get('/:where/second', own, () => 0);
  await app.listen({ port: process.env.PORT, host: '127.0.0.1' });
};
