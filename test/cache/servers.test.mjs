// The cache under each model and protocol, and through a server's life.
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { serve } from 'pentaloop';
import t from 'tap';
import { ask, session } from '../http2/support.mjs';
import { appFile, digest, eachModel, MiB, noise, range, request, scratch, start, until } from '../support/index.mjs';
import { certificates } from '../tls/support.mjs';
import { app, replyWith, startCache, statusOf } from './support.mjs';

const FRESH = replyWith('max-age=600');
const LARGE = replyWith('max-age=600', { sizeBytes: 3 * MiB });
const largeDigest = digest(noise(3 * MiB, 'body'));

await eachModel(t, async (t, { options, model, asymmetric }) => {
  if (!asymmetric && model !== 'sped') return t.rejects(serve({ app, cache: true, ...options }), /several loops/);
  const { server, get, calls } = await startCache(t, options);
  for (const status of ['fwd=uri-miss; stored', 'hit']) {
    const reply = await get('/', LARGE);
    t.same([statusOf(reply), digest(reply.body)], [status, largeDigest]);
  }
  await server.reload();
  await get('/', FRESH);
  t.equal(calls('/'), 2, 'a reload empties it');
});

t.test('with no model named, one copy of the app may be stuck or die', async (t) => {
  const file = path.join(scratch(t), 'access.log');
  const { server, journal, get } = await startCache(t, { accessLog: { file }, timeouts: { stallMs: 0 } });
  t.equal(server.stats().workers.length, 1);
  await get('/', FRESH);
  await get('/stale', replyWith('max-age=1, stale-if-error=600', { text: 'old', headers: { Age: 5 } }));
  const dying = get('/stale', replyWith(undefined, { block: 'stuck', exit: true }));
  await until(() => journal.all('call').length === 3);
  t.equal(statusOf(await get('/')), 'hit');
  journal.open('stuck');
  t.equal((await dying).text, 'old');
  t.equal(statusOf(await get('/')), 'hit');
  t.equal(server.stats().statuses['2xx'], 5);
  await until(() => fs.readFileSync(file, 'utf8').match(/GET \/ /g)?.length === 3, 'hits in the access log');
});

t.test('stale-if-error stands in for a handler that is late', async (t) => {
  const { get, journal } = await startCache(t, { timeouts: { handlerMs: 1500 } });
  await get('/', replyWith('max-age=1, stale-if-error=600', { text: 'old', headers: { Age: 5 } }));
  t.equal((await get('/', replyWith(undefined, { gate: 'late' }))).text, 'old');
  journal.open('late');
});

t.test("the old release's last reply is not stored", async (t) => {
  const { server, journal, get } = await startCache(t);
  const last = get('/', replyWith('max-age=600', { gate: 'old', text: 'old' }));
  await journal.seen('call');
  await server.reload();
  journal.open('old');
  t.equal((await last).text, 'old');
  t.not((await get('/')).text, 'old');
});

for (const secure of [false, true]) {
  t.test(`HTTP/2 ${secure ? 'with' : 'without'} TLS`, async (t) => {
    const { ca, own } = secure ? certificates(t) : {};
    const { server, journal, calls } = await startCache(t, { http2: true, tls: own?.identity });
    const client = await session(t, server, { ca });
    const crowd = range(8).map(() => ask(client, '/', replyWith('max-age=600', { sizeBytes: 3 * MiB, gate: 'h2' })));
    await ask(client, '/small', FRESH);
    t.equal(statusOf(await ask(client, '/small')), 'hit', 'streams that wait hold up no other');
    journal.open('h2');
    for (const { body } of await Promise.all(crowd)) t.equal(digest(body), largeDigest);
    t.equal(calls('/'), 1);
    await ask(client, '/small', { body: noise(MiB) });
    t.equal(statusOf(await ask(client, '/small')), 'fwd=uri-miss');
  });
}

t.test('a node:http listener refreshes a reply after its client has gone', async (t) => {
  const source = `
    import http from 'node:http';
    let calls = 0;
    export default http.createServer((req, res) => {
      res.setHeader('Cache-Control', 'max-age=100, stale-while-revalidate=600').setHeader('Age', calls++ ? 0 : 200);
      res.write('call ');
      setTimeout(() => res.end(String(calls)), 50);
    });`;
  const server = await start(t, appFile(t, source), { cache: true });
  await until(async () => (await request(server, '/')).text !== 'call 1');
  t.equal((await request(server, '/')).text, 'call 2');
});

t.test('a refresh that turns out to be an endless stream is ended', async (t) => {
  const source = `
    import { setTimeout } from 'node:timers/promises';
    let calls = 0;
    let closed = false;
    async function* endless() {
      try {
        for (;;) yield await setTimeout(10, 'more');
      } finally {
        closed = true;
      }
    }
    const old = { headers: { 'Cache-Control': 'max-age=1, stale-while-revalidate=600', Age: 5 }, body: 'old' };
    export default { routes: { '/closed': () => String(closed), '/': () => (calls++ ? { body: endless() } : old) } };`;
  const server = await start(t, appFile(t, source), { cache: true });
  await request(server, '/');
  t.equal((await request(server, '/')).text, 'old');
  await until(async () => (await request(server, '/closed')).text === 'true', 'the end of the refresh');
});

t.test('no stale reply follows one that a listener has written to the socket itself', async (t) => {
  const raw = 'HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nraw';
  const source = `
    import http from 'node:http';
    let calls = 0;
    export default http.createServer((req, res) => {
      if (calls++ > 0) return req.socket.end(${JSON.stringify(raw)});
      res.writeHead(200, { 'Cache-Control': 'max-age=1, stale-if-error=600', Age: 5 }).end('old');
    });`;
  const server = await start(t, appFile(t, source), { cache: true });
  await request(server, '/', { headers: { Host: 'a' } });
  const socket = net.connect(server.port, new URL(server.url).hostname);
  socket.write('GET / HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n');
  t.equal(await text(socket), raw);
});

t.test('an app that is given directly', async (t) => {
  let calls = 0;
  const http = () => ({ headers: { 'Cache-Control': 'max-age=600' }, body: `${++calls}` });
  const server = await start(t, { http }, { cache: true });
  t.same([(await request(server, '/')).text, (await request(server, '/')).text], ['1', '1']);
});
