import { once } from 'node:events';
import t from 'tap';
import { WebSocket } from 'ws';
import { appFile, concat, connect, digest, eachServer, encodeRequest, MiB, noise } from '../support/index.mjs';
import { request, sleep, start, startCli, until } from '../support/index.mjs';

const app = new URL('./apps/take-over.mjs', import.meta.url);
const serve = (file, ...flags) => ['serve', file, '--port', '0', '--host', '127.0.0.1', ...flags];

eachServer(t, app, { timeouts: { idleMs: 200 } }, (t, { server }) => {
  t.test('ws attaches to the server, and outlasts the idle timeout of HTTP', async (t) => {
    const ws = new WebSocket(`${server.url.replace('http', 'ws')}/ws`);
    t.teardown(() => ws.terminate());
    t.equal(String((await once(ws, 'message'))[0]), '127.0.0.1');
    await sleep(400);
    const sent = noise(6 * MiB);
    ws.send(sent);
    t.equal(digest((await once(ws, 'message'))[0]), digest(sent));
    ws.close(4000);
    t.equal((await once(ws, 'close'))[0], 4000);
  });

  t.test('connect gets the bytes that were read, after the replies before it', async (t) => {
    const client = await connect(t, server);
    client.write(concat(encodeRequest('/'), encodeRequest('example:1', { method: 'CONNECT' }), 'early '));
    t.match((await client.reply()).text, /^started true/);
    t.equal((await client.head()).reason, 'example:1');
    client.end('late');
    t.equal(String(await client.rest()), 'early late');
  });

  t.test("an upgrade that the app refuses gets the app's reply", async (t) => {
    const headers = { Connection: 'Upgrade', Upgrade: 'other' };
    t.has(await request(server, '/ws', { headers }), { status: 400, text: 'Invalid Upgrade header' });
  });
});

t.test('diagnostics_channel hears of each request', async (t) => {
  const client = await connect(t, await start(t, app, { model: 'sped' }));
  await client.request('/');
  t.ok(await until(async () => /^started true, finished [1-9]/.test((await client.request('/')).text)));
});

t.test('trailers pass both ways', async (t) => {
  const listener = (req, res) =>
    req.resume().on('end', () => {
      res.setHeader('Trailer', 'Sum').addTrailers({ Sum: `${req.trailers.sum} ${req.rawTrailers[0]}` });
      res.end('body');
    });
  const client = await connect(t, await start(t, { listener }));
  const head = encodeRequest('/', { method: 'PUT', headers: { 'Transfer-Encoding': 'chunked', Connection: 'close' } });
  client.write(concat(head, '1\r\na\r\n0\r\nSUM: 7\r\n\r\n'));
  t.equal((await client.head()).headers.trailer, 'Sum');
  t.equal(String(await client.rest()), '4\r\nbody\r\n0\r\nSum: 7 SUM\r\n\r\n');
});

t.test("a tracer that wraps a server's emit sees a bare listener's requests", async (t) => {
  const file = appFile(
    t,
    `import { Server } from 'node:http';
    const { emit } = Server.prototype;
    Server.prototype.emit = function (event, req, res) { res?.setHeader('Traced', event); return emit.apply(this, arguments); };
    export default (req, res) => res.end();`,
  );
  t.equal((await request(await start(t, file, { model: 'sped' }), '/')).headers.traced, 'request');
});

t.test('what serve does otherwise than node is said once', async (t) => {
  const file = appFile(
    t,
    `import { createServer } from 'node:http';
    export default createServer((req, res) => res.end()).on('keylog', () => {});`,
  );
  for (const [workers, copies] of [
    ['1', 0],
    ['3', 1],
  ]) {
    const server = await startCli(t, serve(file, '--workers', workers));
    server.child.kill('SIGTERM');
    const lines = (await server.exit()).stderr.split('\n');
    t.equal(lines.filter((line) => /memory is per worker/.test(line)).length, copies);
    t.equal(lines.filter((line) => /no keylog event.*pentaloop run/.test(line)).length, 1);
  }
});
