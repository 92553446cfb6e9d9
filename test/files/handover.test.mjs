// A worker names a file, and the loop sends it: what else has a say in that request.
import fs from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { statusOf } from '../cache/support.mjs';
import { connect, digest, request, scratch, start, startCli, underModels, until } from '../support/index.mjs';
import { large, medium, small } from './site.mjs';

const APP = `import { randomUUID } from 'node:crypto';
  let calls = 0;
  let body = 'unread';
  const sessions = new Set();
  export default {
    routes: {
      '/file/:name': ({ params, query }) => ({
        file: params.name,
        headers: { 'X-Call': String(++calls), ...Object.fromEntries(query) },
      }),
      'POST /reading/:name'(req) {
        req.text().then((text) => (body = text), (error) => (body = error.code));
        return { file: req.params.name };
      },
      '/body': () => body,
      '/issue'() {
        const sid = randomUUID();
        sessions.add(sid);
        return { file: 'medium.png', headers: { 'Session-Id': sid } };
      },
      '/known': (req) => String(sessions.has(req.header('session-id'))),
    },
  };`;
const GUARDED = `export default {
    before: (req) => (req.header('x-key') ? undefined : { status: 401, file: 'a.txt' }),
    http: () => 'app',
  };`;
const files = { 'a.txt': small, 'medium.png': medium, 'large.bin': large };
const dir = scratch(t, { 'app.mjs': APP, 'guarded.mjs': GUARDED, ...files });
const app = path.join(dir, 'app.mjs');

await underModels(t, ['sped', 'amped'], async (t, { options }) => {
  const server = await start(t, app, { ...options, workers: 1 });
  const text = async (target) => (await request(server, target)).text;

  await t.test('a file does not wait for the body that its handler reads', async (t) => {
    for (const name of ['a.txt', 'medium.png', 'large.bin']) {
      const client = await connect(t, server);
      await client.write(`POST /reading/${name} HTTP/1.1\r\nHost: a\r\nContent-Length: ${name.length}\r\n\r\n`);
      t.equal(digest((await client.reply()).body), digest(files[name]), name);
      await client.write(name);
      await until(async () => (await text('/body')) === name);
      t.same((await client.request('/file/a.txt')).body, small, 'and the connection goes on');
    }
  });

  await t.test('nor does its job outlast a client that leaves meanwhile', async (t) => {
    const client = await connect(t, server);
    await client.write('POST /reading/large.bin HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n');
    await client.head();
    client.reset();
    await until(async () => (await text('/body')) === 'ERR_CLIENT_GONE');
    await t.resolves(until(() => server.stats().bufferBytes === 0));
  });

  await t.test("the app's Connection and Date hold", async (t) => {
    const date = new Date(0).toUTCString();
    const client = await connect(t, server);
    const { headers } = await client.request(`/file/medium.png?Connection=close&Date=${encodeURIComponent(date)}`);
    t.has(headers, { connection: 'close', date });
    t.equal(await client.closed(), '');
  });

  await t.test("a handler's new file is found at once, also under load", async (t) => {
    const name = `new-${options.model}.txt`;
    const client = await connect(t, server);
    for (let count = 0; count < 150; count++) await client.request(`/file/${name}`);
    fs.writeFileSync(path.join(dir, name), 'new');
    t.equal((await client.request(`/file/${name}`)).text, 'new');
  });
});

t.test('the cache keeps a small file, and no large one', async (t) => {
  const server = await start(t, app, { cache: true });
  const twice = async (target) => [await request(server, target), await request(server, target)];
  const [first, second] = await twice('/file/a.txt?Cache-Control=max-age=60');
  t.same([statusOf(first), statusOf(second)], ['fwd=uri-miss; stored', 'hit']);
  t.has(second, { body: small, headers: { 'x-call': first.headers['x-call'], etag: first.headers.etag } });

  const [one, other] = await twice('/file/medium.png?Cache-Control=max-age=60');
  t.not(one.headers['x-call'], other.headers['x-call']);
  t.equal(digest(other.body), digest(medium));

  const [, revalidated] = await twice('/file/a.txt?Cache-Control=max-age=0');
  t.has(revalidated, { status: 200, body: small });
  t.equal(statusOf(revalidated), 'fwd=stale; fwd-status=304');

  const stale = '/file/a.txt?Cache-Control=max-age=0,stale-while-revalidate=60';
  const callOf = async () => (await request(server, stale)).headers['x-call'];
  const before = await callOf();
  await t.resolves(
    until(async () => (await callOf()) !== before),
    'a refresh for no client',
  );
});

t.test("`before` may answer with a file of its own in place of the loop's", async (t) => {
  const server = await start(t, path.join(dir, 'guarded.mjs'), { static: { '/': dir } });
  t.has(await request(server, '/medium.png'), { status: 401, body: small });
  t.equal(digest((await request(server, '/medium.png', { headers: { 'X-Key': 'yes' } })).body), digest(medium));
});

t.test("a file's headers may issue the key of `sticky`", async (t) => {
  const server = await start(t, app, { model: 'amped', workers: 2, sticky: 'header:Session-Id' });
  const issue = async () => (await request(server, '/issue')).headers['session-id'];
  const sids = [await issue(), await issue(), await issue(), await issue()];
  for (const sid of sids.reverse()) {
    t.equal((await request(server, '/known', { headers: { 'Session-Id': sid } })).text, 'true');
  }
});

const skip = process.getuid() !== 0 && 'it needs root';

t.test('an app that has given up root sends only what it may read', { skip }, async (t) => {
  const cwd = scratch(t, {
    'app.mjs': `export default {
      routes: {
        '/file/:name': ({ params }) => ({ file: 'site/' + params.name }),
        '/dir/*': { dir: 'site' },
        '/give-up': () => String(process.setuid(65534)),
      },
    };`,
    'site/open é.txt': 'open',
    'site/secret.txt': 'secret',
    'site/index.html': 'secret',
    'site/sub/index.html': 'sub',
  });
  fs.chmodSync(cwd, 0o755);
  for (const name of ['secret.txt', 'index.html']) fs.chmodSync(path.join(cwd, 'site', name), 0o600);
  for (const model of ['sped', 'amped']) {
    const args = ['serve', 'app.mjs', '--port', '0', '--model', model, '--workers', '1'];
    const server = await startCli(t, args, { cwd });
    await request(server, '/give-up');
    for (const base of ['/file', '/dir']) {
      t.has(await request(server, `${base}/open%20%C3%A9.txt`), { status: 200, text: 'open' }, `${model} ${base}`);
      t.has(await request(server, `${base}/secret.txt`), { status: 403, text: 'Forbidden' }, `${model} ${base}`);
      t.equal((await request(server, `${base}/missing.txt`)).status, 404);
    }
    t.equal((await request(server, '/dir/')).status, 403);
    t.equal((await request(server, '/dir/sub')).status, 301);
    t.equal((await request(server, '/dir/sub/')).text, 'sub');
  }
});

t.test('a file gets 503 while descriptors are short, and is sent afterwards', async (t) => {
  const cwd = scratch(t, {
    'app.mjs': `import { closeSync, openSync } from 'node:fs';
      const held = [];
      export default {
        routes: {
          '/file/:name': ({ params }) => ({ file: params.name }),
          '/hoard'() {
            try {
              for (;;) held.push(openSync('/dev/null'));
            } catch (error) {
              return error.code;
            }
          },
          '/release': () => String(held.splice(0).map((fd) => closeSync(fd)).length),
        },
      };`,
    ...files,
  });
  const server = await startCli(t, ['serve', 'app.mjs', '--port', '0', '--model', 'sped'], { cwd, descriptors: 256 });
  const client = await connect(t, server);
  t.same((await client.request('/file/a.txt')).body, small);
  t.equal((await client.request('/hoard')).text, 'EMFILE');
  t.has(await client.request('/file/medium.png'), { status: 503, headers: { 'retry-after': '1' } });
  await client.request('/release');
  t.equal(digest((await client.request('/file/medium.png')).body), digest(medium));
});
