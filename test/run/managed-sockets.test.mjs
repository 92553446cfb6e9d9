// The ends of a node:http server's sockets, where a loop has the connections.
import { once } from 'node:events';
import http from 'node:http';
import t from 'tap';
import { connect, request, start, until } from '../support/index.mjs';

t.test("under serve, a server's last connection does not close it", async (t) => {
  const server = http.createServer((req, res) => res.end('ok'));
  let closes = 0;
  server.on('close', () => closes++);
  const served = await start(t, server);
  const socketClosed = new Promise((resolve) => server.once('request', ({ socket }) => socket.on('close', resolve)));
  await request(served, '/');
  await socketClosed;
  await request(served, '/');
  t.equal(closes, 0);
  await once(server.close(), 'close');
});

t.test('what an upgraded socket has received can be read after its connection has gone', async (t) => {
  const server = http.createServer();
  const upgraded = once(server, 'upgrade');
  server.on('upgrade', () => {});
  const served = await start(t, server);
  const client = await connect(t, served);
  client.write('GET / HTTP/1.1\r\nHost: a\r\nConnection: upgrade\r\nUpgrade: other\r\n\r\n');
  const [, socket] = await upgraded;
  client.socket.end('last words');
  await until(() => socket.readableLength > 0);
  socket.end();
  await client.closed();
  await request(served, '/', { headers: { Expect: 'nothing known' } });
  await new Promise(setImmediate);
  t.equal((await socket.toArray()).join(''), 'last words');
});

t.test('an upgraded socket that the program has ended goes on reading', async (t) => {
  const server = http.createServer().on('upgrade', (req, socket) => socket.end('bye'));
  const upgraded = once(server, 'upgrade');
  const client = await connect(t, await start(t, server), { allowHalfOpen: true });
  client.write('GET / HTTP/1.1\r\nHost: a\r\nConnection: upgrade\r\nUpgrade: other\r\n\r\n');
  t.equal(await client.closed(), 'bye');
  client.socket.end('x'.repeat(4000));
  const [, socket] = await upgraded;
  t.equal((await socket.toArray()).join('').length, 4000);
});

t.test('a refresh that the cache gives up closes its response', async (t) => {
  let calls = 0;
  let closed = false;
  const server = http.createServer((req, res) => {
    if (++calls === 2) return res.on('close', () => (closed = true));
    res.writeHead(200, { 'Cache-Control': 'max-age=1, stale-while-revalidate=600' }).end('ok');
  });
  const served = await start(t, server, { cache: true });
  await until(async () => (await request(served, '/')) && calls > 1);
  await until(() => closed, 'the response to close');
});
