// These servers are given directly, so that the tests can see their objects. test/like-node has what is
// the same as under node:http.
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import t from 'tap';
import { ask, session } from '../http2/support.mjs';
import { connect, encodeRequest, request, start, until } from '../support/index.mjs';
import { certificates, secureClient } from '../tls/support.mjs';

const quiet = { timeouts: { stallMs: 0 } };
const HEAD = 'PUT / HTTP/1.1\r\nHost: a\r\n';

await t.test('what the listener leaves undone, the loop does', async (t) => {
  const logged = t.capture(console, 'error');
  const codes = [];
  const app = http.createServer().on('clientError', ({ code }, socket) => {
    codes.push(code);
    if (code === 'HPE_INVALID_VERSION') throw new Error('on purpose');
    if (code === 'HPE_INVALID_CONTENT_LENGTH') socket.end('HTTP/1.1 302 Found\r\n\r\n');
  });
  const server = await start(t, app, quiet);
  const statusFor = async (bytes) => {
    const client = await connect(t, server);
    client.write(bytes);
    return (await client.closed()).slice(9, 12);
  };
  t.equal(await statusFor('\0'), '400', 'a listener that only logs');
  t.equal(await statusFor('GET / HTTP/3.0\r\n\r\n'), '505', 'one that throws');
  t.equal(logged().length, 1);
  t.equal(await statusFor(`${HEAD}Host: b\r\n\r\n`), '400', 'a request that Node would serve');
  t.equal(await statusFor(`${HEAD}Expect: much\r\n\r\n`), '417');
  t.equal(await statusFor(`${HEAD}Content-Length: x\r\n\r\n`), '302');
  t.equal(codes.length, 3);
  await until(() => server.stats().requests === 5 && server.stats().connections === 0);
});

await t.test('the end of one request is not that of its connection', async (t) => {
  t.capture(console, 'error');
  const sockets = new Set();
  const listener = (req, res) => {
    sockets.add(req.socket);
    if (req.url === '/throw') throw new Error('on purpose');
    if (req.url === '/destroy') return req.destroy();
    if (req.url === '/timeout') return req.setTimeout(1);
    if (req.url === '/watch') return [req.socket.on('close', () => sockets.clear()), res.flushHeaders()];
    res.end('ok');
  };
  const server = await start(t, listener, { ...quiet, http2: true });
  const client = await connect(t, server);
  t.same([(await client.request('/throw')).status, (await client.request('/')).status], [500, 200]);
  const multiplexed = await session(t, server);
  for (const path of ['/destroy', '/timeout']) await t.rejects(ask(multiplexed, path), /NGHTTP2_INTERNAL_ERROR/);
  t.equal((await ask(multiplexed, '/')).text, 'ok');

  const watched = multiplexed.request({ ':path': '/watch' }).on('error', () => {});
  await once(watched, 'response');
  watched.close(8);
  await until(() => sockets.size === 0, 'the socket to close for an app that waits for that');
});

await t.test('a connection that closes with its reply waits for the app to end that', async (t) => {
  const body = 'x'.repeat(30_000);
  const seen = [];
  const server = await start(t, (req, res) => seen.push({ req, res }), quiet);
  const client = await connect(t, server);
  client.write(encodeRequest('/', { body, headers: { Connection: 'close' } }));
  const { req, res } = await until(() => seen[0]);
  res.setHeader('Content-Length', 2).write('ok');
  t.equal((await client.reply()).text, 'ok');
  t.equal(await text(req), body);
  await once(res.end(), 'finish');
  t.equal(await client.closed(), '');
});

await t.test("the server's close() succeeds once the worker has no more requests", async (t) => {
  const app = http.createServer((req, res) => res.end());
  const close = () => new Promise((resolve) => app.close(resolve));
  const server = await start(t, app, quiet);
  await request(server, '/');
  t.match(await close(), { code: 'ERR_SERVER_NOT_RUNNING' }, 'it cannot stop the loop');
  await server.close();
  t.equal(await close(), undefined);
});

await t.test('an https.Server hears of a connection twice', async (t) => {
  const { ca, own } = certificates(t);
  const events = [];
  const app = https.createServer((req, res) => res.end(String(events.every(([, socket]) => socket === req.socket))));
  for (const event of ['connection', 'secureConnection']) app.on(event, (socket) => events.push([event, socket]));
  const server = await start(t, app, { ...quiet, tls: own.identity });
  const client = await secureClient(t, server, { ca, servername: 'localhost' });
  t.equal((await client.request('/')).text, 'true');
  t.same(
    events.map(([event, { servername }]) => `${event} ${servername}`),
    ['connection localhost', 'secureConnection localhost'],
  );
});

await t.test('nothing keeps a socket that has closed, nor a request on one that is open', async (t) => {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  const held = [];
  const listener = (req, res) => {
    held.push(new WeakRef(req.url === '/open' ? req : req.socket));
    // It begins to read, and no more.
    req.read(0);
    res.end();
  };
  const server = await start(t, listener, { ...quiet, http2: true });
  const client = await connect(t, server);
  await client.request('/open', { method: 'PUT', headers: { 'Content-Length': 4 } });
  client.write('late');
  await client.request('/open');
  await ask(await session(t, server), '/open');
  for (const Connection of ['close', 'keep-alive']) await request(server, '/', { headers: { Connection } });
  const multiplexed = await session(t, server);
  await ask(multiplexed, '/');
  multiplexed.destroy();
  await until(() => (collect(), held.every((each) => !each.deref())));
  t.equal(held.length, 6);
});
