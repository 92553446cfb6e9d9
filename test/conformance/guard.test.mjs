// No route passes `before`, unless it says that it does.
import fs from 'node:fs';
import path from 'node:path';
import { gunzipSync } from 'node:zlib';
import t from 'tap';
import {
  connect,
  eachModel,
  eachServer,
  request,
  scratch,
  start,
  startProbed,
  underModels,
} from '../support/index.mjs';

const app = new URL('apps/guarded.mjs', import.meta.url);
const targets = ['/fixed', '/large', '/named/x', '/any', '/file', '/dir/guarded.mjs', '/handler'];
const headers = { Authorization: 'yes' };

await t.test('every kind of route', (t) =>
  eachServer(t, app, { compress: true }, async (t, { server }) => {
    const client = await connect(t, server);
    const status = async (target, options) => (await client.request(target, options)).status;
    for (const target of targets) {
      for (const method of ['GET', 'HEAD']) {
        const [guarded, open] = [`/guarded${target}`, `/open${target}`];
        const found = [
          await status(guarded, { method }),
          await status(guarded, { method, headers }),
          await status(open, { method }),
        ];
        t.same(found, [401, 200, 200], `${method} ${target}`);
      }
    }
    const gzip = { 'Accept-Encoding': 'gzip' };
    t.equal(await status('/guarded/large', { headers: gzip }), 401);
    const { body } = await client.request('/guarded/large', { headers: { ...gzip, ...headers } });
    t.equal(String(gunzipSync(body)), 'secret '.repeat(1000));

    for (const [method, target, allowed] of [
      ['GET', '/nothing', 404],
      ['PUT', '/open/fixed', 405],
      ['OPTIONS', '/guarded/fixed', 405],
      ['OPTIONS', '/guarded/any', 200],
    ]) {
      const found = [await status(target, { method }), await status(target, { method, headers })];
      t.same(found, [401, allowed], `${method} ${target}`);
    }
    const upgrade = { Connection: 'Upgrade', Upgrade: 'websocket', 'Sec-WebSocket-Version': '13' };
    t.equal(await status('/open/fixed', { headers: upgrade }), 401, 'an open route does not open the WebSocket');
  }),
);

await t.test('the loop alone answers a fixed reply that skips it', (t) =>
  underModels(t, ['amped'], async (t, variant) => {
    const { server, journal } = await startProbed(t, app, { ...variant.options, workers: 1 });
    const blocked = request(server, '/block', { headers });
    await journal.seen('blocked');
    t.equal((await request(server, '/open/fixed')).status, 200);
    journal.open('block');
    await blocked;
  }),
);

await t.test("in auto's pool", (t) =>
  underModels(t, ['auto'], async (t, variant) => {
    const { server } = await startProbed(t, app, { ...variant.options, offload: ['GET /guarded/fixed'] });
    t.equal((await request(server, '/guarded/fixed')).status, 401);
    t.equal((await request(server, '/guarded/fixed', { headers })).status, 200);
  }),
);

await t.test('a reload that adds or removes it', (t) =>
  eachModel(t, async (t, variant) => {
    const source = (more) => `export default { ${more} routes: { 'GET /': 'secret' } };`;
    const file = path.join(scratch(t, { 'app.mjs': source('') }), 'app.mjs');
    const server = await start(t, file, variant.options);
    t.equal((await request(server, '/')).status, 200);
    for (const [more, status] of [
      ['before: () => ({ status: 401 }),', 401],
      ['', 200],
      ['init() { this.before = () => ({ status: 403 }); },', 403],
    ]) {
      fs.writeFileSync(file, source(more));
      await server.reload();
      t.equal((await request(server, '/')).status, status);
    }
  }),
);

t.test('a framework gets no path that it would resolve to a guarded one', async (t) => {
  const before = (req) => (req.path.startsWith('/admin') ? { status: 401 } : undefined);
  const server = await start(t, { before, fetch: ({ url }) => new Response(new URL(url).pathname) });
  for (const target of ['/x/../admin', '/x/%2e%2E/admin', '/./admin', '/x\\..\\admin']) {
    t.equal((await request(server, target)).status, 400, target);
  }
  t.equal((await request(server, '/x/..y')).text, '/x/..y');
});

t.test('a mistaken route is refused', async (t) => {
  for (const [route, message] of [
    [{ body: 'ok', skipBefore: 'no' }, /true or false for skipBefore/],
    [{ handle: 'ok' }, /handle must be a function/],
    [{ handle: () => 'ok', status: 201 }, /unknown member/],
  ]) {
    await t.rejects(start(t, { routes: { '/': route } }), { code: 'ERR_INVALID_APP', message });
  }
});
