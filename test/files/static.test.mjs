// The option `static`, whose files the loop sends by itself.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import zlib from 'node:zlib';
import { serve } from 'pentaloop';
import t from 'tap';
import { app, guardedApp, replyWith } from '../cache/support.mjs';
import { ask, session } from '../http2/support.mjs';
import {
  connect,
  digest,
  eachModel,
  encodeRequest,
  MiB,
  outcome,
  range,
  request,
  scratch,
  start,
  startCli,
  startProbed,
  until,
} from '../support/index.mjs';
import { certificates } from '../tls/support.mjs';
import { large, medium, small } from './site.mjs';

const script = 'console.log("the same words");\n'.repeat(3000);
const names = ['café ☕.txt', '100%.txt', '%2e%2e', 'a+b;c#d?e', 'back\\slash', 'two..dots'];
const dir = scratch(t, {
  'secret.txt': 'secret',
  'public-too/secret.txt': 'secret',
  'public/.env': 'secret',
  'public/a.txt': small,
  'public/empty': '',
  'public/medium.PNG': medium,
  'public/large.bin': large,
  'public/app.js': script,
  'public/sub/index.html': 'sub',
  'public/bare/b.txt': 'b',
  ...Object.fromEntries(names.map((name) => [`public/${name}`, name])),
});
const at = (name) => path.join(dir, name);
const links = { out: '../secret.txt', beside: '../public-too', env: '.env', loop: 'loop', in: 'sub' };
for (const [name, target] of Object.entries(links)) fs.symlinkSync(target, at(`public/${name}`));
execFileSync('mkfifo', [at('public/fifo')]);

function replace(file, make) {
  make(`${file}.new`);
  fs.renameSync(`${file}.new`, file);
}

const folders = { static: { '/assets/': at('public') } };
const { server, journal } = await startProbed(t, app, { ...folders, compress: true, timeouts: { stallMs: 0 } });
const get = (name, headers, more) => request(server, `/assets/${name}`, { headers, ...more });

await eachModel(t, async (t, { options }) => {
  const { server } = await startProbed(t, app, { ...folders, ...options });
  const client = await connect(t, server);
  const wanted = { 'large.bin': large, 'a.txt': small, missing: 'call 1', 'medium.PNG': medium, empty: '' };
  await client.write(Buffer.concat(Object.keys(wanted).map((name) => encodeRequest(`/assets/${name}`))));
  for (const [name, body] of Object.entries(wanted)) t.equal(digest((await client.reply()).body), digest(body), name);
});

t.test('the same heads as a { dir } route', async (t) => {
  const other = await start(t, { routes: { 'GET /assets/*': { dir: at('public') } } }, { compress: true });
  const { etag, 'last-modified': modified } = (await get('a.txt')).headers;
  const conditions = [
    {},
    { Range: 'bytes=2-4' },
    { Range: `bytes=${MiB - 1}-${2 * MiB}` },
    { 'If-None-Match': etag },
    { 'If-Modified-Since': modified },
    { 'If-Match': '"other"' },
    { Range: 'bytes=-3', 'If-Range': etag },
  ];
  const summary = ({ status, headers, body }) => [status, { ...headers, date: '' }, digest(body)];
  for (const name of ['a.txt', 'medium.PNG', 'large.bin', 'sub/', 'sub?a=b']) {
    for (const options of [{ method: 'HEAD' }, ...conditions.map((headers) => ({ headers }))]) {
      const [own, routed] = await Promise.all([server, other].map((each) => request(each, `/assets/${name}`, options)));
      t.same(summary(own), summary(routed), `${name} ${JSON.stringify(options)}`);
    }
  }
});

t.test('what is no file of the folder goes on to the app', async (t) => {
  for (const name of names) t.equal((await get(`${encodeURIComponent(name)}?v=1`)).text, name);
  t.equal((await get('in/index.html')).text, 'sub', 'a link that stays inside');
  const outside = ['../secret.txt', '%2e%2e/secret.txt', '..%2fsecret.txt', 'out', 'beside/secret.txt'];
  const odd = [
    '.env',
    '%2Eenv',
    'env',
    'loop',
    'fifo',
    'a.txt%00',
    '%',
    '/a.txt',
    'bare%2Fb.txt',
    'bare',
    'bare/',
    'a.txt/',
  ];
  for (const name of [...outside, ...odd, 'x'.repeat(5000)])
    t.match((await get(name)).text, /^call /, name.slice(0, 20));
  t.match((await get('a.txt', {}, { body: 'x' })).text, /^call /);
  t.match((await request(server, '/assetsa.txt')).text, /^call /);
});

t.test('text is compressed, or its sibling sent', async (t) => {
  for (const [encoding, decode] of Object.entries({ gzip: zlib.gunzipSync, br: zlib.brotliDecompressSync })) {
    const accepts = { 'Accept-Encoding': encoding };
    const [{ headers, body }] = await Promise.all(range(4).map(() => get('app.js', accepts)));
    t.match(headers, { 'content-encoding': encoding, vary: 'Accept-Encoding', etag: /^W\// });
    t.equal(String(decode(body)), script);
    t.has(await get('app.js', { ...accepts, 'If-None-Match': headers.etag }), {
      status: 304,
      headers: { etag: headers.etag },
    });
    t.equal((await get('app.js', { ...accepts, Range: 'bytes=0-6' })).text, 'console');
  }
  const gzip = { 'Accept-Encoding': 'gzip' };
  for (const name of ['a.txt', 'medium.PNG']) t.notOk((await get(name, gzip)).headers['content-encoding'], name);
  replace(at('public/app.js.gz'), (file) => fs.writeFileSync(file, 'sibling'));
  await until(async () => (await get('app.js', gzip)).text === 'sibling');
  fs.utimesSync(at('public/app.js.gz'), 1, 1);
  await until(async () => (await get('app.js', gzip)).text !== 'sibling');
});

t.test('files are sent while the one copy of the app is stuck', async (t) => {
  const stuck = request(server, '/stuck', { headers: replyWith(undefined, { block: 'stuck' }) });
  await journal.seen('call', { url: '/stuck' });
  t.equal(digest((await get('large.bin')).body), digest(large));
  t.equal((await get('health')).text, 'fine', 'and so is a fixed reply behind a miss');
  t.equal(server.stats().workers.length, 1);
  journal.open('stuck');
  await stuck;
});

t.test('a file that is truncated while it is sent ends its connection', async (t) => {
  fs.writeFileSync(at('public/sparse'), '');
  fs.truncateSync(at('public/sparse'), 1024 * MiB);
  const client = await connect(t, server);
  await client.send('/assets/sparse');
  const head = await client.head();
  fs.truncateSync(at('public/sparse'));
  t.equal(await outcome(client.body(head)), 'closed');
});

t.test('HTTP/2 over TLS', async (t) => {
  const { ca, own } = certificates(t);
  const { server } = await startProbed(t, app, { ...folders, tls: own.identity, http2: true });
  const client = await session(t, server, { ca });
  const replies = await Promise.all(['large.bin', 'a.txt', 'medium.PNG'].map((name) => ask(client, `/assets/${name}`)));
  t.same(
    replies.map(({ body }) => digest(body)),
    [large, small, medium].map(digest),
  );
});

t.test('a file does not pass by `before`', async (t) => {
  const { server, journal } = await startProbed(t, guardedApp(t), folders);
  const client = await connect(t, server);
  // Also once the loop is busy enough to trust what it knows.
  const statuses = new Set();
  for (let i = 0; i < 150; i++) statuses.add((await client.request('/assets/a.txt')).status);
  t.same([...statuses], [401]);
  const reply = await client.request('/assets/large.bin', { headers: { 'X-Key': 'yes' } });
  t.same([digest(reply.body), journal.events().length], [digest(large), 151]);
});

t.test('a new file, and a deployment that switches a link, are seen under load', async (t) => {
  const source = "export default { http: () => 'app' };";
  const site = scratch(t, { 'one/app.mjs': source, 'one/public/v': 'one', 'two/public/v': 'two' });
  const cwd = path.join(site, 'current');
  fs.symlinkSync('one', cwd);
  const cli = await startCli(t, ['serve', 'app.mjs', '--host', '127.0.0.1', '--port', '0', '--static', '/=public'], {
    cwd,
    env: { PWD: cwd },
  });
  const client = await connect(t, cli);
  const shows = (text) => until(async () => (await client.request('/v')).text === text);
  for (let i = 0; i < 150; i++) await shows('one');
  replace(path.join(cwd, 'public/v'), (file) => fs.writeFileSync(file, 'new'));
  await shows('new');
  replace(cwd, (link) => fs.symlinkSync('two', link));
  await shows('two');
  fs.rmSync(path.join(cwd, 'public/v'));
  await t.resolves(shows('app'));
});

t.test('a folder must exist', (t) =>
  t.rejects(serve({ app, static: { '/': at('none') } }), /none, which is not a directory/),
);
