import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import Fastify from 'fastify';
import multer from 'multer';
import { digest, digestOfStream, MiB, noisePieces } from '../../support/bytes.mjs';

export default Fastify()
  .addContentTypeParser('*', (request, payload, done) => done(null))
  .register(async (plugin) => {
    await sleep(20);
    plugin.get('/users/:id', ({ params, query, ip }) => ({ id: params.id, q: query.q, ip }));
  })
  .post('/json', (request, reply) => reply.code(201).send(request.body))
  .post('/digest', (request) => digestOfStream(request.raw))
  .post('/form', async ({ raw }, reply) => {
    await promisify(multer().single('file'))(raw, reply.raw);
    return [raw.body.title, digest(raw.file.buffer)];
  })
  .get('/cookies', ({ headers }, reply) => reply.header('set-cookie', ['a=1', 'b=2']).send(headers.cookie.slice(5)))
  .get('/text', () => 'é'.repeat(50_000))
  .get('/stream', () => Readable.from(noisePieces(2 * MiB, 50_000)))
  .get('/throw', () => Promise.reject(new Error('on purpose')));
