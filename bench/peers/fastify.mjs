// Plain callbacks, no logger, and a response schema for the JSON, which is how Fastify is fastest.
import Fastify from 'fastify';
import { HELLO, LARGE, receipt, summarise } from '../apps/work.mjs';

const summary = { type: 'object', properties: { id: { type: 'integer' }, quantity: { type: 'integer' } } };
const text = { type: 'string' };
const whole = { type: 'object', properties: { user: text, language: text, order: summary } };

await Fastify()
  .get('/', (_request, reply) => void reply.send(HELLO))
  .get('/large', (_request, reply) => void reply.send(LARGE))
  .post('/order', { schema: { response: { 200: summary } } }, async (request) => summarise(request.body))
  .post(
    '/users/:id/orders',
    { schema: { response: { 200: whole } } },
    ({ params, headers, body }, reply) => void reply.send(receipt(params.id, headers['accept-language'], body)),
  )
  .listen({ host: process.env.HOST, port: Number(process.env.PORT), backlog: 4096 });
