// The load generator against Node's own servers. A loaded machine only makes things slower, so times have lower bounds.
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import t from 'tap';
import { percentileMs, runLoad } from '../../dist/cli/compare/load.js';
import { httpTraffic, tcpTraffic } from '../../dist/cli/compare/traffic.js';
import { until } from '../support/until.mjs';

async function listen(t, server) {
  const sockets = new Set();
  server.on('connection', (socket) => {
    sockets.add(socket);
    socket.on('error', () => {}).on('close', () => sockets.delete(socket));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return Object.defineProperty({ host: '127.0.0.1', port: server.address().port }, 'sockets', { value: sockets });
}

const serveHttp = (t, listener) => listen(t, http.createServer(listener));
const get = (weights = { '/': 1 }, more) =>
  httpTraffic('localhost', { paths: Object.entries(weights).map(([path, weight]) => ({ path, weight })), ...more });
const brief = { connections: 4, durationMs: 200 };

t.test('an open loop sends exactly what is due, by weight, and sorts the statuses', async (t) => {
  const seen = {};
  const endpoint = await serveHttp(t, (req, res) => {
    seen[req.url] = (seen[req.url] ?? 0) + 1;
    res.writeHead(Number(req.url.slice(1))).end('x');
  });
  const weights = { '/200': 6, '/503': 3, '/404': 1 };
  const result = await runLoad(endpoint, get(weights), { ...brief, connections: 101, rate: 500, threads: 2 });
  t.same(seen, { '/200': 60, '/503': 30, '/404': 10 });
  t.match(result, { served: 60, refusals: 30, errors: 10, parts: [{ served: 60 }, { rate: 0 }, { rate: 0 }] });
  t.same(result.parts[1].outcomes, { 503: 30 });
  t.equal(result.latency.count, 60, 'only what was served has a latency');
  t.ok(result.rate <= 300);
});

t.test('latency is at least the delay of the server, path by path', async (t) => {
  const endpoint = await serveHttp(t, (req, res) => setTimeout(() => res.end(), Number(req.url.slice(1))));
  const { parts } = await runLoad(endpoint, get({ '/20': 1, '/400': 1 }), { ...brief, connections: 10, rate: 50 });
  t.ok(parts[0].latency.min / 1e6 >= 18);
  t.ok(parts[1].latency.min / 1e6 >= 398);
  t.ok(percentileMs(parts[1].latency, 100) < 10_000, 'and is in the right unit');
  t.match(parts[1], { served: 5, rate: 0 }, 'replies after the duration add nothing to the rate');
});

t.test('a stall is charged to every request that fell due during it', async (t) => {
  let count = 0;
  const endpoint = await serveHttp(t, (_, res) => (count++ === 0 ? setTimeout(() => res.end(), 300) : res.end()));
  const { latency } = await runLoad(endpoint, get(), { connections: 1, durationMs: 200, rate: 100 });
  t.ok(latency.count > 1);
  t.ok(latency.min / 1e6 >= 100, 'although only the first was slow to answer');
});

t.test('a closed loop keeps the pipeline full, and counts each reply once', async (t) => {
  let [answered, deepest] = [0, 0];
  const server = net.createServer((socket) =>
    socket.on('data', (data) => {
      const count = data.toString().split('\r\n\r\n').length - 1;
      [answered, deepest] = [answered + count, Math.max(deepest, count)];
      socket.write('HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok'.repeat(count));
    }),
  );
  const result = await runLoad(await listen(t, server), get(), { ...brief, pipeline: 8 });
  t.match(result, { served: answered, errors: 0 });
  t.equal(deepest, 8);
});

t.test('bodies larger than the socket buffers go both ways, with the method and headers', async (t) => {
  const body = Buffer.alloc(6 << 20, 'x');
  const seen = new Set();
  const endpoint = await serveHttp(t, async (req, res) => {
    let size = 0;
    for await (const chunk of req) size += chunk.length;
    seen.add(`${req.method} ${req.headers.host} ${size}`);
    res.write(body);
    res.end();
  });
  const traffic = get(undefined, { method: 'PUT', headers: [['host', 'shop.example']], body });
  t.match(await runLoad(endpoint, traffic, { ...brief, rate: 10 }), { served: 2, errors: 0 });
  t.same([...seen], [`PUT shop.example ${body.length}`]);
});

t.test('a server that closes connections', async (t) => {
  const paced = { connections: 1, durationMs: 200, rate: 25 };
  const announced = await serveHttp(t, (_, res) => res.setHeader('Connection', 'close').end('x'));
  t.match(await runLoad(announced, get(), paced), { served: 5, errors: 0, resent: 0 }, 'after saying so');

  const used = new WeakSet();
  const idle = await serveHttp(t, ({ socket }, res) =>
    used.has(socket) ? socket.destroy() : used.add(socket) && res.end(),
  );
  t.match(await runLoad(idle, get(), paced), { served: 5, errors: 0, resent: 4 }, 'as a request sets out');

  const always = await serveHttp(t, (req) => req.socket.destroy());
  t.same((await runLoad(always, get(), paced)).outcomes, { closed: 5 }, 'every time');

  const cut = await serveHttp(t, (_, res) => res.write('x', () => res.destroy()));
  t.match(await runLoad(cut, get(), paced), { outcomes: { closed: 5 }, resent: 0 }, 'in mid-reply');
});

t.test('requests without a reply are errors of their kind', async (t) => {
  const paced = { connections: 1, durationMs: 100, rate: 30 };
  const garbled = await listen(
    t,
    net.createServer((socket) => socket.on('data', () => socket.write('what?\n'))),
  );
  t.same((await runLoad(garbled, get(), paced)).outcomes, { malformed: 3 });

  const silent = await serveHttp(t, () => {});
  const late = await runLoad(silent, get(), { ...paced, timeoutMs: 1150 });
  t.same(late.outcomes, { timeout: 1, unsent: 2 });
  t.ok(late.latency.min / 1e6 >= 1140, 'a timeout stays in the latencies');

  // Only the listener closes. The port stays ours through the connections that it has accepted.
  const server = http.createServer((_, res) => {
    server.close();
    res.setHeader('Connection', 'close').end();
  });
  t.same((await runLoad(await listen(t, server), get(), paced)).outcomes, { 200: 1, connect: 2 });
});

t.test('TCP messages are framed as the app frames them', async (t) => {
  let received = '';
  const echo = await listen(
    t,
    net.createServer((socket) => socket.on('data', (data) => (received += data)).pipe(socket)),
  );
  const paced = { connections: 1, durationMs: 100, rate: 20 };
  for (const [framing, message, wire] of [
    ['raw', 'hi', 'hi'],
    ['line', 'hi', 'hi\n'],
    ['line', 'hi\r\n', 'hi\r\n'],
    [{ delimiter: '||' }, 'hi', 'hi||'],
    [{ lengthPrefix: 2, endian: 'little' }, 'hi', '\x02\0hi'],
  ]) {
    received = '';
    t.match(await runLoad(echo, tcpTraffic({ framing }, { message }), paced), { served: 2, errors: 0 });
    t.equal(received, wire.repeat(2));
  }
  const refused = await runLoad(echo, tcpTraffic({ framing: 'line', busy: 'full' }, { message: 'full' }), paced);
  t.match(refused, { served: 0, refusals: 2 });
  t.throws(() => tcpTraffic({ framing: 'line' }, { message: 'a\nb' }), /more than one message/);
  t.throws(() => tcpTraffic({ framing: { lengthPrefix: 1 } }, { message: 'x'.repeat(256) }), /too long/);
});

t.test('a load can be cancelled, and an impossible one is refused', async (t) => {
  const stop = new AbortController();
  const endpoint = await serveHttp(t, () => stop.abort());
  await t.rejects(runLoad(endpoint, get(), { ...brief, durationMs: 60_000, signal: stop.signal }), {
    name: 'AbortError',
  });
  await until(() => endpoint.sockets.size === 0);
  await t.rejects(runLoad(endpoint, get({}), brief), { code: 'EINVAL' });
  await t.rejects(runLoad(endpoint, get(), { ...brief, connections: 0 }), { code: 'EINVAL' });
});
