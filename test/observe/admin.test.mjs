import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import t from 'tap';
import { answersHost } from '../../dist/monitoring/admin.js';
import { programFile, startProgram } from '../run/support.mjs';
import {
  eachModel,
  Journal,
  lacking,
  outcome,
  request,
  start,
  startCli,
  underModels,
  until,
} from '../support/index.mjs';
import { app, stagedApp, startWatched } from './support.mjs';

const admin = { port: 0 };
const skip = lacking('promtool');

async function get({ adminUrl }, page, options) {
  const reply = await fetch(adminUrl + page, options);
  return { status: reply.status, type: reply.headers.get('content-type'), text: await reply.text() };
}

/** By name and labels, less the prefix. */
async function metricsOf(server) {
  const lines = (await get(server, '/metrics')).text.matchAll(/^pentaloop_(.*) (\S+)$/gm);
  return Object.fromEntries([...lines].map(([, series, value]) => [series, Number(value)]));
}

const sumOf = (metrics, pattern) =>
  Object.keys(metrics).reduce((sum, key) => sum + (pattern.test(key) ? metrics[key] : 0), 0);

async function checkFormat(t, server) {
  const { text: input, type } = await get(server, '/metrics');
  t.match(type, 'text/plain; version=0.0.4');
  const verdict = skip ? {} : spawnSync('promtool', ['check', 'metrics'], { input, encoding: 'utf8' });
  t.hasStrict(verdict, { status: 0, stderr: '' }, 'promtool accepts it', { skip });
}

async function listening(t) {
  const other = createServer().listen(0, '127.0.0.1');
  t.teardown(() => void other.close());
  await once(other, 'listening');
  return other;
}

await eachModel(t, async (t, { model, options, asymmetric, pooled }) => {
  const workers = model === 'sped' ? 1 : 2;
  const { server, journal } = await startWatched(t, app, { ...options, workers, admin, timeouts: { stallMs: 0 } });
  t.match(server.adminUrl, /^http:\/\/127\.0\.0\.1:\d+$/);
  for (const target of ['/', '/fixed', '/missing', '/hold?ms=30']) await request(server, target);
  await until(async () => sumOf(await metricsOf(server), /^worker_job_duration_seconds_count/) === 3);
  const metrics = await metricsOf(server);
  t.has(metrics, {
    [`info{model="${model}"}`]: 1,
    requests_total: 4,
    'responses_total{status="2xx"}': 3,
    'responses_total{status="4xx"}': 1,
    request_duration_seconds_count: 4,
    'request_duration_seconds_bucket{le="+Inf"}': 4,
    connections_accepted_total: 4,
  });
  t.ok(metrics['request_duration_seconds_bucket{le="0.0001"}'] >= 1, 'the fixed route');
  t.ok(metrics['request_duration_seconds_bucket{le="0.025"}'] <= 3, 'not the slow one');
  t.ok(metrics.request_duration_seconds_sum >= 0.029 && metrics.request_duration_seconds_sum < 29, 'in seconds');
  t.equal(sumOf(metrics, /^worker_responses_total/), asymmetric ? 0 : 4);
  await checkFormat(t, server);
  t.match(await get(server, '/readyz?from=probe'), { status: 200, text: 'ready' });

  // The kernel may give several in a row to one worker, and the pool of `auto` may take one more.
  const stuck = [];
  await until(() => {
    if (journal.all('stuck').length >= workers) return true;
    if (stuck.length < 50) stuck.push(outcome(request(server, '/stuck')));
  });
  t.match(await get(server, '/healthz'), { status: 200, text: 'ok' });
  t.match(JSON.parse((await get(server, '/stats')).text), {
    model,
    requests: 4,
    workers: { length: workers + pooled },
  });
  t.ok((await metricsOf(server)).connections >= workers, 'all of that while every worker is stuck');

  const closed = server.close();
  t.match(await get(server, '/readyz'), { status: 503, text: 'draining' });
  t.match(await get(server, '/healthz'), { status: 200 });
  journal.open('stuck');
  await Promise.all([closed, ...stuck]);
  await t.rejects(get(server, '/healthz'));
});

await underModels(t, ['seda'], async (t, { options }) => {
  const { server, stallOf } = await startWatched(t, stagedApp(t), { ...options, workers: 1, admin });
  await request(server, `/forward?stage=${encodeURIComponent('a "b"\\\n')}`);
  await stallOf('/forward?stage=slow');
  // Read now, since a worker that is slow to exit can count as stalled too.
  const { stalls } = server.stats();
  await request(server, '/forward?stage=fatal');
  await until(() => server.stats().restarts === 1 && server.stats().stages.fatal.workers === 1);
  const before = await metricsOf(server);
  t.has(before, {
    'stage_job_duration_seconds_count{stage="a \\"b\\"\\\\\\n"}': 1,
    'stage_job_duration_seconds_bucket{stage="slow",le="0.25"}': 0,
    'stage_stalls_total{stage="slow"}': stalls,
    'stage_restarts_total{stage="fatal"}': 1,
    'stage_restarts_total{stage="slow"}': 0,
    'worker_restarts_total{stage="fatal",worker="0"}': 1,
    'stage_queue_depth{stage="slow"}': 0,
    restarts_total: 1,
  });
  await checkFormat(t, server);
});

t.test("the server's totals outlast its workers", async (t) => {
  const { server } = await startWatched(t, app, { model: 'sped', admin });
  await request(server, '/');
  await request(server, '/exit');
  await until(() => server.stats().restarts === 1);
  await request(server, '/');
  t.has(await metricsOf(server), { 'responses_total{status="2xx"}': 2, request_duration_seconds_count: 3 });
  t.match(await get(server, '/nothing'), { status: 404, text: '/metrics' });
  t.match(await get(server, '/stats', { method: 'POST' }), { status: 405 });
  t.hasStrict(await get(server, '/stats', { method: 'HEAD' }), { status: 200, type: 'application/json', text: '' });
});

t.test('during init it is alive and not ready', async (t) => {
  // The port stays taken on 127.0.0.1, so that nobody else is given it. Only Linux has all of 127.0.0.0/8.
  const { port } = (await listening(t)).address();
  const [host, authority] = process.platform === 'linux' ? ['127.0.0.3', '127.0.0.3'] : ['::1', '[::1]'];
  const journal = new Journal(t);
  const data = { journal: journal.dir, gatedInit: true };
  const starting = start(t, app, { model: 'sped', admin: { host, port }, data });
  const early = { adminUrl: `http://${authority}:${port}` };
  t.match(await until(() => get(early, '/healthz').catch(() => {})), { status: 200 });
  t.match(await get(early, '/readyz'), { status: 503, text: 'starting' });
  t.has(await metricsOf(early), { ready: 0, workers: 0 });
  journal.open('init');
  t.match(await get(await starting, '/readyz'), { status: 200 });
});

t.test('bad options, and a port that is taken', async (t) => {
  for (const bad of [9100, {}, { port: -1 }, { port: 0, hots: 'a' }]) {
    await t.rejects(start(t, app, { admin: bad }), { code: 'ERR_INVALID_OPTION', message: /admin/ });
  }
  const { port } = (await listening(t)).address();
  for (const served of [app, { http: () => 'ok' }]) {
    await t.rejects(start(t, served, { admin: { port } }), { code: 'EADDRINUSE', message: /option admin/ });
  }
});

t.test('on loopback, a name that a web page could rebind is refused', async (t) => {
  const urls = [
    (await startWatched(t, app, { model: 'sped', admin })).server.adminUrl,
    (await start(t, { http: () => 'ok' }, { admin: { port: 0, host: 'localhost' } })).adminUrl,
    (await startProgram(t, ['--admin-port', '0', programFile('uneven.cjs')])).admin.url,
  ];
  for (const url of urls) {
    const statusFor = (Host, version) => outcome(request({ url }, '/stats', { headers: { Host }, version }));
    for (const Host of ['evil.example', 'evil.example:9100', 'localhost.evil.example', '127.0.0.1.evil.example']) {
      t.equal(await statusFor(Host), 403, Host);
    }
    for (const Host of ['localhost', 'LOCALHOST.:1', 'app.localhost', '127.0.0.1:9100', '[::1]:9100', '10.0.0.7']) {
      t.equal(await statusFor(Host), 200, Host);
    }
    t.equal(await statusFor([], '1.0'), 200, 'HTTP/1.0 needs no Host');
  }
});

t.test('a port that the user has opened answers any name, and any port the name that it was given', async (t) => {
  for (const address of ['0.0.0.0', '::', '10.0.0.7']) t.ok(answersHost('app.internal', { host: address, address }));
  t.ok(answersHost('box:9100', { host: 'box', address: '127.0.1.1' }));
  t.notOk(answersHost('app.internal', { host: 'box', address: '127.0.1.1' }));
});

t.test('--admin-port', async (t) => {
  const run = await startCli(t, ['serve', '--demo', '--model', 'sped', '--port', '0', '--admin-port', '0']);
  const [, adminUrl] = await run.logged(/admin on (\S+)\n/);
  t.match(await get({ adminUrl }, '/readyz'), { status: 200 });
});
