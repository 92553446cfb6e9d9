// Serves the recipes of docs/api.md, as they stand there.
import fs from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { range, root, scratch, start } from '../support/index.mjs';
import { read } from './checks.mjs';

const sections = read('docs/api.md')
  .split(/^## Recipes$/m)[1]
  .split(/^### /m)
  .slice(1);
const untested = new Set(sections.map((section) => section.split('\n')[0]));

function recipe(title, check) {
  untested.delete(title);
  const section = sections.find((each) => each.startsWith(`${title}\n`));
  const block = (language) => new RegExp(`^\`\`\`${language}\n([^]*?)^\`\`\`$`, 'm').exec(section)?.[1];
  t.test(title, async (t) => {
    const dir = scratch(t, { 'app.mts': block('ts') });
    for (const name of ['hono', '@hono', 'zod']) {
      fs.symlinkSync(path.join(root, 'node_modules', name), path.join(dir, 'node_modules', name));
    }
    const config = JSON.parse(block('json') ?? '{}');
    const server = await start(t, path.join(dir, 'app.mts'), { model: 'amped', workers: 2, ...config });
    await check(t, server, async (method, target, headers, body) => {
      const reply = await fetch(server.url + target, { method, headers, body });
      return { status: reply.status, headers: Object.fromEntries(reply.headers), text: await reply.text() };
    });
  });
}

const cookieOf = ({ headers }) => ({ cookie: headers['set-cookie'].split(';')[0] });

recipe('Cookies', async (t, _, ask) => {
  t.has(await ask('GET', '/'), { text: 'The theme is light' });
  t.has(await ask('GET', '/', cookieOf(await ask('PUT', '/theme/dark'))), { text: 'The theme is dark' });
  t.has(await ask('PUT', '/theme/pink'), { status: 404 });
});

recipe('CORS', async (t, _, ask) => {
  const origin = 'https://shop.example';
  const headers = { 'access-control-allow-origin': origin, 'access-control-allow-credentials': 'true' };
  t.has(await ask('OPTIONS', '/api/basket', { origin, 'access-control-request-method': 'PUT' }), {
    status: 204,
    headers,
  });
  t.has(await ask('PUT', '/api/basket', { origin }), { status: 200, headers });
  t.notOk(
    (await ask('PUT', '/api/basket', { origin: 'https://other.example' })).headers['access-control-allow-origin'],
  );
});

recipe('Validation', async (t, _, ask) => {
  const post = (body) => ask('POST', '/orders', { 'content-type': 'application/json' }, body);
  t.has(await post('{"product":"tea","more":1}'), { status: 201, text: '{"product":"tea","quantity":1}' });
  t.match(await post('{"product":"tea","quantity":0.5}'), { status: 400, text: /quantity/ });
  t.has(await post('{'), { status: 400 });
});

recipe('Forms and uploads', async (t, { url: origin }, ask) => {
  const form = new FormData();
  form.set('name', 'Zoë <b>');
  form.set('photo', new Blob([Buffer.alloc(300_000)]), 'me.png');
  t.has(await ask('POST', '/profile', { origin }, form), {
    text: '<p>Saved Zoë &lt;b&gt;, with 300000 bytes of photo</p>',
  });
  t.match(await ask('POST', '/profile', { origin }, new URLSearchParams({ name: 'a b' })), { text: 'Saved a b,' });
  t.has(await ask('POST', '/profile', { origin }, new URLSearchParams()), { status: 400 });
  t.has(await ask('POST', '/profile', { origin: 'https://other.example' }, form), { status: 403 });
});

process.env.ADMIN_PASSWORD = 'for the test';
recipe('Sessions', async (t, server, ask) => {
  const login = (password) => ask('POST', '/login', { authorization: `Basic ${btoa(`admin:${password}`)}` });
  t.has(await login('wrong'), { status: 401 });
  t.has(await ask('GET', '/me'), { status: 401 });
  const cookie = cookieOf(await login('for the test'));
  await server.reload();
  const replies = await Promise.all(range(8).map(() => ask('GET', '/me', cookie)));
  t.same([...new Set(replies.map(({ text }) => text))], ['{"user":"admin"}']);
  await ask('POST', '/logout', cookie);
  t.has(await ask('GET', '/me', cookie), { status: 401 });
});

t.test('every recipe is served above', async (t) => t.same([...untested], []));
