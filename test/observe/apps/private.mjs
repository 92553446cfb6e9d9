// The same routes in each framework, and in none. FRAMEWORK chooses. Every handler blocks until the test lets it go.
import { createServer } from 'node:http';
import { hold, mountedRouter } from './private-parts.mjs';

const PATTERNS = ['/users/:name', '/reset/:token'];

const makers = {
  async express() {
    const { default: express } = await import('express');
    const app = express().use('/api', mountedRouter(express));
    for (const pattern of PATTERNS) app.get(pattern, (req, res) => res.send(hold(req.params)));
    return createServer(app);
  },
  async fastify() {
    const app = (await import('fastify')).default();
    for (const pattern of PATTERNS) app.get(pattern, async (req) => hold(req.params));
    await app.ready();
    return app.server;
  },
  async hono() {
    const app = new (await import('hono')).Hono();
    for (const pattern of PATTERNS) app.get(pattern, (c) => c.text(hold(c.req.param())));
    return (await import('@hono/node-server')).createAdaptorServer(app);
  },
};

const server = await makers[process.env.FRAMEWORK]();
if (process.env.LISTEN) server.listen(0, '127.0.0.1', () => console.log('listening', server.address().port));
export default server;
