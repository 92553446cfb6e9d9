import Fastify from 'fastify';
import { address, receipt, user } from './shared.mjs';

await Fastify()
  .get('/users/:id', async ({ params, headers }) => user(params.id, headers['accept-language']))
  .post('/orders', async ({ body }) => receipt(body))
  .listen(address);
