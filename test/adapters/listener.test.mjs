// These apps are given directly, so that the tests can see their objects.
import { once } from 'node:events';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import t from 'tap';
import {
  chunked,
  concat,
  connect,
  digest,
  digestOfStream,
  encodeRequest,
  KiB,
  MiB,
  noise,
  noisePieces,
  outcome,
  plateau,
  request,
  sleep,
  start,
  until,
  upload,
} from '../support/index.mjs';

/** A server whose requests the test answers itself. */
async function manual(t, options) {
  const seen = [];
  const server = await start(t, (req, res) => void seen.push({ req, res }), options);
  return { server, client: await connect(t, server), next: () => until(() => seen.shift()) };
}

await t.test('a wrong Content-Length does not spoil the connection', async (t) => {
  const server = await start(t, (req, res) => res.setHeader('Content-Length', req.url.slice(1)).end('abcd'));
  const client = await connect(t, server);
  t.equal((await client.request('/2')).text, 'ab');
  t.equal((await client.request('/4')).text, 'abcd');
  t.equal(await outcome(client.request('/6')), 'closed');
});

await t.test('HTTP/1.0, Connection: close and pipelining', async (t) => {
  const server = await start(t, async (req, res) => {
    if (req.url === '/slow') await sleep(20);
    if (req.url === '/close') res.setHeader('Connection', 'close');
    res.write(req.url);
    res.end(req.httpVersion);
  });
  t.equal((await request(server, '/', { version: '1.0' })).text, '/1.0');
  const client = await connect(t, server);
  await client.write(concat(['/slow', '/quick', '/close'].map((path) => encodeRequest(path))));
  for (const path of ['/slow', '/quick', '/close']) t.equal((await client.reply()).text, `${path}1.1`);
  t.equal(await client.closed(), '');
});

await t.test('backpressure, both ways', async (t) => {
  const { client, next } = await manual(t);
  const sizeBytes = 24 * MiB;
  await client.send('/', { method: 'POST', headers: { 'Content-Length': sizeBytes } });
  const { req, res } = await next();
  const progress = upload(client, noisePieces(sizeBytes, 64 * KiB));
  t.ok((await plateau(() => progress.sentBytes)) < sizeBytes, 'a body that is not read stalls');
  t.ok(req.readableLength <= 256 * KiB);
  t.equal(await digestOfStream(req), digest(noise(sizeBytes)));

  client.socket.pause();
  let madeBytes = 0;
  const source = Readable.from(noisePieces(sizeBytes, 64 * KiB)).on('data', (piece) => (madeBytes += piece.length));
  const piped = pipeline(source, res);
  t.ok((await plateau(() => madeBytes)) < sizeBytes, 'so does a reply');
  client.socket.resume();
  t.equal(digest((await client.reply()).body), digest(noise(sizeBytes)));
  await piped;
});

await t.test('a client that goes away', async (t) => {
  const { server, client: unused, next } = await manual(t);
  unused.destroy();
  const ways = {
    'before the reply': (client) => client.send('/'),
    'during its body': (client) => client.send('/', { method: 'POST', headers: { 'Content-Length': 9 } }),
    'during a stream': (client) => client.send('/stream'),
  };
  for (const [when, send] of Object.entries(ways)) {
    const client = await connect(t, server);
    await send(client);
    const { req, res } = await next();
    if (req.url === '/stream') {
      res.write('a');
      await client.readUntil('a\r\n');
    }
    const ends = Promise.all([once(req, 'error'), once(res, 'close')]);
    client.destroy();
    t.match((await ends)[0], [{ code: 'ECONNRESET' }], when);
    t.same([res.destroyed, res.writableFinished, res.write('more')], [true, false, false]);
    res.end();
  }
  await until(() => server.stats().connections === 0);
});

await t.test('an app that hangs up', async (t) => {
  const { server, next } = await manual(t);
  const ways = {
    'res.destroy()': ({ res }) => res.destroy(new Error('on purpose')),
    'req.destroy()': ({ req }) => req.destroy(),
    'after a write': ({ req, res }) => res.write('a', () => req.socket.destroy()),
    'a timeout': ({ res }) => res.setTimeout(10),
  };
  for (const [name, hangUp] of Object.entries(ways)) {
    const reply = outcome(request(server, '/', { method: 'POST', headers: { 'Content-Length': 9 } }));
    const both = await next();
    const closed = Promise.all([both.req, both.res].map((each) => new Promise((done) => each.on('close', done))));
    hangUp(both);
    t.equal(await reply, 'closed', name);
    await closed;
  }
});

await t.test("the server's limits on a body", async (t) => {
  const { server, client, next } = await manual(t, { limits: { bodyBytes: 10 } });
  await client.send('/', { method: 'POST', headers: { 'Transfer-Encoding': 'chunked' } });
  const read = t.rejects(text((await next()).req), { code: 'ECONNRESET' });
  await client.write(chunked(['more than ten bytes']));
  t.equal((await client.reply()).status, 413);
  await read;
  client.destroy();
  await until(() => server.stats().connections === 0);
});

await t.test('with routes, before and error', async (t) => {
  const logged = t.capture(console, 'error');
  const app = {
    routes: { 'GET /health': { body: 'ok' } },
    before: async (req) => ((await req.text()) === 'stop' ? { status: 403 } : undefined),
    error: (error) => ({ status: 502, body: error.message }),
    listener(req, res) {
      if (req.url === '/throw') throw new Error('thrown');
      if (req.url === '/begun') return new Promise((_, reject) => res.write('a', () => reject(new Error('late'))));
      return req.url === '/' ? req.pipe(res) : Promise.reject(new Error('rejected'));
    },
  };
  // A stall would be logged too.
  const server = await start(t, app, { timeouts: { stallMs: 0 } });
  t.equal((await request(server, '/health')).text, 'ok');
  t.equal((await request(server, '/', { body: 'stop' })).status, 403);
  t.equal((await request(server, '/', { body: 'read twice' })).text, 'read twice');
  t.match(await request(server, '/throw'), { status: 502, text: 'thrown' });
  t.match(await request(server, '/reject'), { status: 502, text: 'rejected' });
  t.equal(await outcome(request(server, '/begun')), 'closed');
  t.equal(logged().length, 1, 'what comes too late for a reply is reported');
});

await t.test('close() ends an event stream, and waits for other replies', async (t) => {
  const { server, client, next } = await manual(t);
  await client.send('/events');
  const events = (await next()).res.writeHead(200, { 'Content-Type': 'text/event-stream' });
  events.write('data: 1\n\n');
  const slow = request(server, '/slow');
  const { res } = await next();
  const closed = server.close({ graceMs: 60_000 });
  await once(events, 'close');
  t.equal((await client.reply()).text, 'data: 1\n\n');
  res.end('done');
  t.equal((await slow).text, 'done');
  await closed;
});
