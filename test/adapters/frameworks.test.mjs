import { readFileSync } from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import t from 'tap';
import {
  chunked,
  concat,
  connect,
  digest,
  encodeRequest,
  madeApp,
  MiB,
  noise,
  request,
  start,
  underModels,
} from '../support/index.mjs';

const url = (name) => new URL(`./apps/${name}.mjs`, import.meta.url);
const json = { 'Content-Type': 'application/json' };
const binary = { 'Content-Type': 'application/octet-stream' };

// Between them they cover every model.
const frameworks = {
  'Express 5': { app: madeApp(t, url('express'), '"express"'), models: ['sped', 'amped'], compresses: true },
  'Express 4': { app: madeApp(t, url('express'), '"express4"'), models: ['symped'], compresses: true },
  Koa: { app: url('koa'), models: ['seda'] },
  Fastify: { app: url('fastify'), models: ['sped'] },
  Hono: { app: url('hono'), models: ['sped', 'amped', 'mp'], compresses: true },
};

async function checkExpress(t, client) {
  const file = readFileSync(url('koa'));
  const whole = await client.request('/static/koa.mjs');
  t.equal(digest(whole.body), digest(file), 'a static file');
  const part = await client.request('/static/koa.mjs', { headers: { Range: 'bytes=2-9' } });
  t.same([part.status, part.body], [206, file.subarray(2, 10)], 'a range of it');
  const cached = await client.request('/static/koa.mjs', { headers: { 'If-None-Match': whole.headers.etag } });
  t.equal(cached.status, 304);
  const zipped = { headers: { ...json, 'Content-Encoding': 'gzip' }, body: gzipSync('[1]') };
  t.same((await client.request('/json', zipped)).json, [1], 'a compressed body');
  t.equal((await client.request('/json', { headers: json, body: noise(2 * MiB) })).status, 413, "the parser's limit");
}

for (const [name, { app, models, compresses }] of Object.entries(frameworks)) {
  await t.test(name, (t) =>
    underModels(t, models, async (t, { options }) => {
      // One connection for all, so that any reply with the wrong framing spoils the next.
      const server = await start(t, app, options);
      const client = await connect(t, server);
      t.same((await client.request('/users/7?q=a%20b')).json, { id: '7', q: 'a b', ip: '127.0.0.1' });

      for (const value of [{ name: 'Zoë' }, { long: 'x'.repeat(500_000) }]) {
        const reply = await client.request('/json', { headers: json, body: JSON.stringify(value) });
        t.same([reply.status, digest(reply.text)], [201, digest(JSON.stringify(value))], 'JSON');
      }
      t.equal((await request(server, '/json', { headers: json, body: '{' })).status, 400, 'bad JSON');

      const bytes = noise(MiB);
      const head = encodeRequest('/digest', { method: 'POST', headers: { ...binary, 'Transfer-Encoding': 'chunked' } });
      client.write(concat(head, chunked([bytes.subarray(0, 9), bytes.subarray(9)])));
      t.equal((await client.reply()).text, digest(bytes), 'a chunked upload');

      const form = new FormData();
      form.set('title', 'Zoë');
      form.set('file', new Blob([bytes]), 'noise.bin');
      const encoded = new Response(form);
      const upload = { headers: Object.fromEntries(encoded.headers), body: Buffer.from(await encoded.arrayBuffer()) };
      t.same((await client.request('/form', upload)).json, ['Zoë', digest(bytes)], 'a multipart upload');

      const cookies = await client.request('/cookies', { headers: { Cookie: 'name=value' } });
      t.match([cookies.text, cookies.all('set-cookie')], ['value', [/^a=1/, /^b=2/]], 'cookies');

      t.equal(digest((await client.request('/stream')).body), digest(noise(2 * MiB)), 'a piped stream');
      t.equal((await client.request('/text', { method: 'HEAD' })).status, 200, 'HEAD');
      const text = await client.request('/text', { headers: { 'Accept-Encoding': 'gzip' } });
      t.equal(digest(compresses ? gunzipSync(text.body) : text.body), digest('é'.repeat(50_000)), 'text');

      if (name.startsWith('Express')) await checkExpress(t, client);
      t.equal((await client.request('/throw')).status, 500);
      t.equal((await client.request('/nowhere')).status, 404);
    }),
  );
}
