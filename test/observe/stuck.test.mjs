// Handlers that never return: what /readyz says, and what becomes of the requests that wait for them.
import path from 'node:path';
import t from 'tap';
import { startProgram } from '../run/support.mjs';
import { eachModel, outcome, request, scratch, startProbed, underModels, until } from '../support/index.mjs';
import { app, stagedApp } from './support.mjs';

// These mostly wait.
t.jobs = 5;

const admin = { port: 0 };
const timeouts = { stallMs: 0 };

async function readiness(url) {
  const { status, text } = await request({ url }, '/readyz');
  return `${status} ${text.trim()}`;
}

const becomes = (url, wanted) => until(async () => (await readiness(url)) === wanted, `/readyz to say ${wanted}`);

/** Resolves once `count` workers are stuck, with the requests that it took. The kernel may give several to one. */
async function stick({ server, journal }, count, options) {
  const sent = [];
  await until(() => {
    if (journal.all('stuck').length >= count) return true;
    if (sent.length < 50) sent.push(outcome(request(server, '/stuck', options)));
  });
  return sent;
}

function holdOne({ server, journal }, options) {
  const before = journal.all('stuck').length;
  const reply = request(server, '/stuck', options);
  return until(() => journal.all('stuck').length > before && { reply });
}

t.test('readiness, with stall reports off', (t) => {
  t.jobs = 3;
  return eachModel(t, async (t, { model, options }) => {
    const workers = model === 'sped' ? 1 : 2;
    const inline = model === 'auto' ? { inline: ['/stuck'] } : {};
    const probed = await startProbed(t, app, { ...options, ...inline, workers, admin, timeouts });
    const { adminUrl } = probed.server;
    const { reply } = await holdOne(probed);
    if (workers > 1) await becomes(adminUrl, '200 degraded: 1 worker stuck');
    const sent = await stick(probed, workers);
    await becomes(adminUrl, '503 stuck');
    const { text } = await request({ url: adminUrl }, '/metrics');
    t.match(text, /^pentaloop_ready 0$/m);
    t.match(text, `pentaloop_workers_stuck ${workers}\n`);
    probed.journal.open('stuck');
    t.equal((await reply).text, 'free');
    await Promise.all(sent);
    await becomes(adminUrl, '200 ready');
  });
});

t.test('readiness under run', async (t) => {
  const source = `const server = require('node:http').createServer(() =>
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 120_000));
    server.listen(0, '127.0.0.1', () => console.log('listening ' + server.address().port));`;
  const cwd = scratch(t, { 'main.cjs': source, 'config.json': JSON.stringify({ timeouts }) });
  const server = await startProgram(t, ['--admin-port', '0', '--config', path.join(cwd, 'config.json'), 'main.cjs'], {
    cwd,
  });
  await becomes(server.admin.url, '200 ready');
  request(server, '/').catch(() => {});
  t.ok(await becomes(server.admin.url, '503 stuck'));
});

t.test('a request whose key is with a stuck worker gets 503, and has not run', async (t) => {
  const probed = await startProbed(t, app, { model: 'amped', workers: 2, sticky: 'header:sid', timeouts });
  const { server, journal } = probed;
  const keyed = { headers: { sid: 'a' } };
  const { reply } = await holdOne(probed, keyed);
  const refusal = request(server, '/waiting', { ...keyed, method: 'GET', body: 'text' });
  t.equal((await request(server, '/', { headers: { sid: 'b' } })).text, 'ok', 'others are served');
  t.match(await refusal, { status: 503, headers: { 'retry-after': '1' } });
  journal.open('stuck');
  t.equal((await reply).text, 'free', 'the slow handler is not cut');
  t.equal((await request(server, '/', keyed)).text, 'ok');
  t.same(journal.all('waiting'), []);
  t.equal(server.stats().refusals, 1);
});

t.test('so does any request, when all that could take it are stuck', (t) => {
  t.jobs = 3;
  return underModels(t, ['amped', 'seda', 'auto'], async (t, { model, options }) => {
    const offload = model === 'auto' ? { offload: ['/stuck', '/waiting'] } : {};
    const probed = await startProbed(t, app, { ...options, ...offload, timeouts });
    const { server, journal } = probed;
    const held = [await holdOne(probed), await holdOne(probed)];
    t.equal((await request(server, '/waiting')).status, 503);
    journal.open('stuck');
    for (const { reply } of held) t.equal((await reply).text, 'free');
    t.equal((await request(server, '/stuck')).text, 'free');
    t.same(journal.all('waiting'), []);
  });
});

t.test('and one that waits for a stuck stage', async (t) => {
  const probed = await startProbed(t, stagedApp(t), { model: 'seda', workers: 1, admin, timeouts });
  const { server, journal } = probed;
  const reply = request(server, '/forward?stage=stuck');
  await journal.seen('stuck');
  t.equal((await request(server, '/forward?stage=stuck')).status, 503);
  t.equal(await readiness(server.adminUrl), '200 degraded: 1 worker stuck');
  journal.open('stuck');
  t.equal((await reply).text, 'free');
  t.equal(journal.all('stuck').length, 1);
});

t.test('and those that come while no worker serves', async (t) => {
  const data = { gatedRestart: true };
  const { server, journal } = await startProbed(t, app, { model: 'amped', workers: 2, sticky: 'header:sid', data });
  journal.open('has-started');
  for (let count = 0; count < 2; count++) await outcome(request(server, '/exit'));
  await until(() => server.stats().workers.length === 0);
  const replies = [{ sid: 'a' }, {}].map((headers) => outcome(request(server, '/waiting', { headers })));
  t.same(await Promise.all(replies), [503, 503]);
  journal.open('init');
  await until(() => server.stats().workers.length > 0);
  t.equal((await request(server, '/', { headers: { sid: 'a' } })).text, 'ok');
  t.same(journal.all('waiting'), []);
});
