import { Readable } from 'node:stream';
import { promisify } from 'node:util';
import { bodyParser } from '@koa/bodyparser';
import Koa from 'koa';
import multer from 'multer';
import { digest, digestOfStream, MiB, noisePieces } from '../../support/bytes.mjs';

const routes = {
  users: (ctx, id) => ({ id, q: ctx.query.q, ip: ctx.ip }),
  json(ctx) {
    ctx.status = 201;
    return ctx.request.body;
  },
  digest: (ctx) => digestOfStream(ctx.req),
  async form({ req, res }) {
    await promisify(multer().single('file'))(req, res);
    return [req.body.title, digest(req.file.buffer)];
  },
  cookies: (ctx) => ctx.cookies.set('a', '1').set('b', '2').get('name'),
  text: () => 'é'.repeat(50_000),
  stream: () => Readable.from(noisePieces(2 * MiB, 50_000)),
  throw: (ctx) => ctx.throw(500),
};

const app = new Koa().use(bodyParser()).use(async (ctx) => {
  const [, name, id] = ctx.path.split('/');
  if (name in routes) ctx.body = await routes[name](ctx, id);
});
app.silent = true;
export default app;
