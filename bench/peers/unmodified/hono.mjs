import { serve } from '@hono/node-server';
import { Hono } from 'hono';
import { address, receipt, user } from './shared.mjs';

const app = new Hono()
  .get('/users/:id', (c) => c.json(user(c.req.param('id'), c.req.header('accept-language'))))
  .post('/orders', async (c) => c.json(receipt(await c.req.json())));

serve({ fetch: app.fetch, hostname: address.host, port: address.port });
