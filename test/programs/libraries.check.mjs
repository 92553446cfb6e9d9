// Small programs on libraries that reach deep into node:http, with those libraries' own clients.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { io } from 'socket.io-client';
import t from 'tap';
import { WebSocket } from 'ws';
import { connect, digest, freePort, MiB, noise, range, request, spawnNode } from '../support/index.mjs';
import { startCli, until } from '../support/index.mjs';
import { allUp, app, here, HOST, start } from './support.mjs';

/** One copy; three that keep each client by `sticky`; and two such workers of `serve`. */
function inEachForm(name, script, sticky, check) {
  const serving = (t) =>
    startCli(t, ['serve', app(script), '--workers', '2', '--sticky', sticky, '--host', HOST, '--port', '0']);
  for (const [form, copies, launch] of [
    ['one copy', 1, (t) => start(t, [app(script)], { probe: '/copy' })],
    [`--sticky ${sticky}`, 3, (t) => start(t, ['--workers', '3', '--sticky', sticky, app(script)], { probe: '/copy' })],
    [`serve --sticky ${sticky}`, 0, serving],
  ]) {
    t.test(`${name}, ${form}`, async (t) => {
      const server = await launch(t);
      if (copies > 0) await allUp(server, copies);
      const used = new Set(await Promise.all(range(12).map(() => check(t, server))));
      // Under serve, a worker that the machine holds up gets no new clients meanwhile.
      if (launch === serving) await until(async () => used.add(await check(t, server)).size > 1, 'a second worker');
      t.equal(used.size > 1, copies !== 1, 'clients are spread over the copies');
    });
  }
}

inEachForm('Socket.IO, from polling to WebSocket', 'realtime.cjs', 'query:sid', async (t, server) => {
  const socket = io(server.url, { forceNew: true, reconnection: false });
  t.teardown(() => socket.close());
  const { copy } = await socket.timeout(30_000).emitWithAck('ask');
  await until(() => socket.io.engine.transport.name === 'websocket');
  t.same(await socket.timeout(30_000).emitWithAck('ask'), { copy, transport: 'websocket' });
  return copy;
});

inEachForm('express-session', 'realtime.cjs', 'cookie:connect.sid', async (t, server) => {
  const headers = {};
  const visit = async (target) => {
    const reply = await request(server, target, { headers });
    headers.Cookie = reply.headers['set-cookie']?.split(';')[0] ?? headers.Cookie;
    return reply.json;
  };
  const { copy } = await visit('/visit');
  t.same(await visit('/visit'), { copy, visits: 2 });
  await visit('/login');
  t.same(await visit('/visit'), { copy, visits: 101 }, 'also under the new cookie of a login');
  return copy;
});

inEachForm('an MCP server', 'mcp.mjs', 'header:Mcp-Session-Id', async (t, server) => {
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(new StreamableHTTPClientTransport(new URL('/mcp', server.url)));
  const counts = [];
  while (counts.length < 3) counts.push((await client.callTool({ name: 'count' })).content[0].text);
  await client.close();
  const copy = counts[0].split(' ')[0];
  t.same(counts, [`${copy} 1`, `${copy} 2`, `${copy} 3`]);
  return copy;
});

for (const flags of [[], ['--offload', '/ws']]) {
  t.test(`ws ${flags.join(' ')}`, async (t) => {
    const server = await start(t, [...flags, app('realtime.cjs')]);
    const ws = new WebSocket(`ws://${HOST}:${server.port}/ws`);
    await once(ws, 'open');
    const sent = noise(8 * MiB);
    ws.send(sent);
    t.equal(digest((await once(ws, 'message'))[0]), digest(sent));
    ws.close(4000);
    t.equal((await once(ws, 'close'))[0], 4000);
  });
}

t.test('NestJS runs its shutdown hooks, and finishes a request', async (t) => {
  const server = await start(t, [app('nest.cjs')]);
  const held = request(server, '/held');
  await until(() => server.stdout.includes('held'));
  server.child.kill('SIGTERM');
  t.equal((await held).text, 'finished');
  t.has(await server.exit(), { signal: 'SIGTERM', stdout: 'held\ndestroy\nshutdown SIGTERM\n' });
});

t.test("OpenTelemetry's auto-instrumentation", async (t) => {
  const spans = [];
  const collector = createServer(async (req, res) => {
    spans.push(
      ...(await json(req)).resourceSpans.flatMap(({ scopeSpans }) => scopeSpans.flatMap((each) => each.spans)),
    );
    res.end('{}');
  });
  await once(collector.listen(0, HOST), 'listening');
  t.teardown(() => collector.close().closeAllConnections());
  const env = {
    NODE_OPTIONS: '--require @opentelemetry/auto-instrumentations-node/register',
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://${HOST}:${collector.address().port}`,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
    OTEL_BSP_SCHEDULE_DELAY: '20',
    // The others ask the network what cloud this is.
    OTEL_NODE_RESOURCE_DETECTORS: 'env',
    OTEL_LOGS_EXPORTER: 'none',
    OTEL_METRICS_EXPORTER: 'none',
  };
  /** The spans of one request: their names, kinds and attributes, but for values that differ by run. */
  const traceOf = async (server, digit) => {
    const traceId = digit.repeat(32);
    await request(server, '/users/7', { headers: { traceparent: `00-${traceId}-${'1'.repeat(16)}-01` } });
    const own = () => spans.filter((span) => span.traceId === traceId);
    await until(() => own().some(({ kind }) => kind === 2), 'the span of the server');
    const stated = ({ key, value }) => (/port$/.test(key) ? key : `${key}=${Object.values(value)}`);
    return own().map(({ name, kind, attributes }) => [name, kind, attributes.map(stated).sort()]);
  };
  const port = await freePort(HOST);
  spawnNode(t, [app('traced.cjs')], { cwd: here, env: { ...env, PORT: port } });
  await until(() => request({ host: HOST, port }, '/').catch(() => false));
  const byNode = await traceOf({ host: HOST, port }, '1');
  t.ok(byNode.some(([name]) => name === 'GET /users/:id'));
  t.same(await traceOf(await start(t, [app('traced.cjs')], { env }), '2'), byNode, 'the spans are those under node');
  const offloading = await start(t, ['--offload', '/users/*', '--workers', '2', app('traced.cjs')], { env });
  t.same(await traceOf(offloading, '3'), byNode, 'also in an extra copy');

  const metricsPort = await freePort(HOST);
  const exporter = {
    OTEL_METRICS_EXPORTER: 'prometheus',
    OTEL_EXPORTER_PROMETHEUS_HOST: HOST,
    OTEL_EXPORTER_PROMETHEUS_PORT: metricsPort,
  };
  const exporting = await start(t, ['--offload', '/extra', '--workers', '2', app('traced.cjs')], {
    env: { ...env, ...exporter, OTEL_LOG_LEVEL: 'error' },
  });
  t.equal((await request(exporting, '/extra')).text, '1');
  t.match(
    (await request({ host: HOST, port: metricsPort }, '/metrics')).text,
    /http_server/,
    'an exporter has its port',
  );
  t.notMatch(exporting.stdout + exporting.stderr, 'EADDRINUSE');
});

t.test("Sentry keeps one request's user from the next", async (t) => {
  const server = await start(t, [app('sentry.cjs')]);
  const client = await connect(t, server);
  for (const target of ['/ann', '/other']) await client.request(target);
  await until(() => server.stdout.split('\n').length > 2);
  t.equal(server.stdout, 'error /ann ann\nerror /other undefined\n');
});

t.test('a stall in a native addon is reported at the line that called it', async (t) => {
  const server = await start(t, [app('addon.cjs')]);
  await until(
    async () => (await request(server, '/hash')) && / stalled for \d+ ms in /.test(server.stderr),
    'a report',
  );
  t.match(server.stderr, /in GET \/hash, at \S*addon\.cjs:5:.*\n +at hashSync/);
});
