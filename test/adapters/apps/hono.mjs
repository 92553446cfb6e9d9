import { Hono } from 'hono';
import { compress } from 'hono/compress';
import { getCookie, setCookie } from 'hono/cookie';
import { cors } from 'hono/cors';
import { HTTPException } from 'hono/http-exception';
import { stream } from 'hono/streaming';
import { digest, digestOfStream, MiB, noisePieces } from '../../support/bytes.mjs';

export default new Hono()
  .use('/users/*', cors())
  .get('/users/:id', (c) => c.json({ id: c.req.param('id'), q: c.req.query('q'), ip: c.env.remoteAddress }))
  .post('/json', async (c) => c.json(await c.req.json().catch(() => Promise.reject(new HTTPException(400))), 201))
  .post('/digest', async (c) => c.text(await digestOfStream(c.req.raw.body)))
  .post('/form', async (c) => {
    const form = await c.req.formData();
    return c.json([form.get('title'), digest(Buffer.from(await form.get('file').arrayBuffer()))]);
  })
  .get('/cookies', (c) => {
    setCookie(c, 'a', '1');
    setCookie(c, 'b', '2');
    return c.text(getCookie(c, 'name'));
  })
  .get('/text', compress(), (c) => c.text('é'.repeat(50_000)))
  .get('/stream', (c) =>
    stream(c, async (out) => {
      for (const piece of noisePieces(2 * MiB, 50_000)) await out.write(piece);
    }),
  )
  .get('/throw', () => {
    throw new HTTPException(500);
  });
