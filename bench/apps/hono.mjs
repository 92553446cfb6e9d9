// An ordinary Hono app, which knows nothing of what serves it.
import { Hono } from 'hono';
import { HELLO, summarise } from './work.mjs';

export default new Hono()
  .get('/', (c) => c.text(HELLO))
  .post('/order', async (c) => c.json(summarise(await c.req.json())));
