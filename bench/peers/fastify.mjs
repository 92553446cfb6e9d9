// Plain callbacks, no logger, and a response schema for the JSON, which is how Fastify is fastest.
import Fastify from 'fastify';
import { HELLO, LARGE, summarise } from '../apps/work.mjs';

const summary = { type: 'object', properties: { id: { type: 'integer' }, quantity: { type: 'integer' } } };

await Fastify()
  .get('/', (_request, reply) => void reply.send(HELLO))
  .get('/large', (_request, reply) => void reply.send(LARGE))
  .post('/order', { schema: { response: { 200: summary } } }, async (request) => summarise(request.body))
  .listen({ host: process.env.HOST, port: Number(process.env.PORT), backlog: 4096 });
