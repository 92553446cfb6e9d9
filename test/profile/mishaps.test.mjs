// `pentaloop profile` when something happens to it, or to the server, on the way.
import fs from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { threadsOf } from '../../dist/cli/reach.js';
import { adviceFor } from '../../dist/monitoring/advice.js';
import { startMode } from '../observe/live-servers.mjs';
import { request, root, runCli, scratch, traffic, until } from '../support/index.mjs';
import { rowsIn, startProfile, visit, WORK } from './profiling.mjs';

const start = (t, mode, files) => startMode(t, mode, { 'work.js': WORK, ...files });
const briefly = (t, { pid, cwd }, ...flags) =>
  runCli(t, ['profile', `${pid}`, '--duration-ms', '200', ...flags], { cwd });

/** It tells whether it is called through a mark, and whether a hook gives promises their ids. */
const TELLING = `const { executionAsyncId } = require('node:async_hooks');
Error.stackTraceLimit = 50;
require('node:http').createServer(async (req, res) => {
  if (req.url === '/exit') process.exit(3);
  const marked = new Error().stack.includes('route-mark');
  await null;
  const first = executionAsyncId();
  await null;
  res.end(JSON.stringify({ marked, hooked: first !== executionAsyncId() }));
}).listen(0, '127.0.0.1', function () { console.log('listening ' + this.address().port); });`;
const startTelling = (t) =>
  start(t, { threads: 1, cli: ['run', '--config', 'unwatched.json', 'own.js'] }, { 'own.js': TELLING });
const tells = (server, is) =>
  until(async () => (await request(server, '/')).text === JSON.stringify({ marked: is, hooked: is }), `${is} for both`);

t.test('a command that is killed leaves nothing behind, and no request fails', async (t) => {
  const server = await startTelling(t);
  const load = traffic(t, server, () => '/', { clients: 1 });
  await tells(server, false);
  const profile = await startProfile(t, server, '--allocations');
  await tells(server, true);
  profile.child.kill('SIGKILL');
  await tells(server, false);
  t.match(await briefly(t, server, '--allocations'), { code: 0, stdout: /still alive/ }, 'the next one works');
  await tells(server, false);
  t.same([...new Set((await load.stop()).map(({ status }) => status))], [200]);
  t.equal(server.stderr, '');
});

t.test('a server loads none of it before it is profiled', async (t) => {
  const source = `require('node:http').createServer((req, res) => res.end(Object.keys(require.cache).join()))
    .listen(0, '127.0.0.1', function () { console.log('listening ' + this.address().port); });`;
  const server = await start(t, { threads: 1, cli: ['run', 'own.js'] }, { 'own.js': source });
  t.notMatch((await request(server, '/')).text, /monitoring\/sampling|cli\/profile|d3-/);
  await briefly(t, server);
  t.match((await request(server, '/')).text, /monitoring\/sampling/);
});

t.test('a stall that the start of the sampling causes is not laid to the program', async (t) => {
  const frames = [{ name: 'takeStep', file: path.join(root, 'dist/monitoring/sampling/sampler.js') }];
  const advice = (stack) => adviceFor(stack, false, { variables: [] }, { context: { model: 'sped' } });
  t.match(advice(frames), 'That was pentaloop profile');
  t.notMatch(advice([{ name: 'takeStep', file: '/srv/app.js' }]), 'pentaloop profile');
});

t.test('a second command is refused, and the first goes on', async (t) => {
  const server = await start(t, 'serve symped');
  const first = await startProfile(t, server);
  t.match(await briefly(t, server), { code: 1, stderr: 'Another pentaloop profile is sampling this server' });
  await visit(server, 4, '/slow/30');
  t.match(await first.finish(), { code: 0, stdout: /2 workers.*GET \/slow\/:ms/s });
});

for (const mode of ['run', 'serve amped']) {
  t.test(`${mode}: a worker that is stuck from before the start until after the end`, async (t) => {
    const server = await start(t, mode);
    const free = await server.hold();
    const { code, stdout } = await briefly(t, server, '--duration-ms', '1000');
    t.equal(code, 0);
    t.match(rowsIn(stdout)['GET /hold/:key']?.functions, /work\.js/, stdout);
    t.equal((await free()).text, 'free');
    t.match(await briefly(t, server), { code: 0 }, 'it can be profiled again');
  });
}

t.test('a reload: the new workers are sampled, and the old ones are named', async (t) => {
  const server = await start(t, 'serve symped');
  const profile = await startProfile(t, server);
  const load = traffic(t, server, () => '/users/ann', { clients: 1 });
  t.match(await runCli(t, ['reload', `${server.pid}`]), { code: 0 });
  await until(async () => (await threadsOf(server.pid)).length === 2);
  t.same([...new Set((await load.stop()).map(({ status }) => status))], [200]);
  const { code, stdout } = await profile.finish();
  t.equal(code, 0);
  t.match(stdout, /2 workers of server.*Worker 0 \(PID \d+\) is left out\. It has ended meanwhile/s);
});

t.test('a worker that is killed', async (t) => {
  const server = await start(t, 'serve mp');
  const profile = await startProfile(t, server);
  const [{ pid }] = await threadsOf(server.pid);
  process.kill(pid, 'SIGKILL');
  t.match(await profile.finish(), { code: 0, stdout: `(PID ${pid}) is left out. It has ended meanwhile` });
});

t.test('a program that exits does so as it would otherwise', async (t) => {
  const server = await startTelling(t);
  const profile = await startProfile(t, server);
  await request(server, '/exit').catch(() => {});
  t.match(await server.exit(), { code: 3, stderr: /^$/ });
  t.match(await profile.exit(), { code: 1, stderr: /Nothing was sampled.*has ended meanwhile/ });
});

t.test("sleep counts as idle time, in the report and for the program's own monitoring", async (t) => {
  const source = `require('node:http').createServer((req, res) => res.end(JSON.stringify(performance.eventLoopUtilization())))
    .listen(0, '127.0.0.1', function () { console.log('listening ' + this.address().port); });`;
  const server = await start(t, { threads: 1, cli: ['run', 'own.js'] }, { 'own.js': source });
  const times = async () => JSON.parse((await request(server, '/')).text);
  await times();
  const profile = await startProfile(t, server, '--duration-ms', '3000');
  const from = await times();
  const { stdout } = await profile.exit();
  const { utilization } = performance.eventLoopUtilization(await times(), from);
  t.ok(utilization < 0.3, `it was in use for ${utilization}`);
  t.ok(Number(/^Idle for ([\d.]+)%/m.exec(stdout)[1]) > 70, 'it was mostly idle', { stdout });
});

t.test('a quiet server, and the files that are written', async (t) => {
  const server = await start(t, 'run');
  t.match(await briefly(t, server), { code: 0, stdout: 'Profile the server while it has traffic' });
  await briefly(t, server, '--html', 'page.html');
  const written = fs.readdirSync(server.cwd).filter((name) => /profile$|html$/.test(name));
  t.match(written.sort(), [
    'page.cpuprofile',
    'page.html',
    new RegExp(`^profile-${server.pid}-\\d{8}T\\d{6}\\.cpuprofile$`),
  ]);
});

t.test('mistakes are refused before anything is sampled', async (t) => {
  const cwd = scratch(t);
  for (const [flags, code, stderr] of [
    [['--duration-ms', '10s'], 2, '--duration-ms takes a whole number'],
    [['--html', path.join(cwd, 'none/a.html')], 2, '--html needs a file that it can write'],
    [['--out', cwd], 2, '--out needs a file that it can write'],
    [['--html', 'a', '--out', './a'], 2, 'need a file each'],
    [['--alocations'], 2, 'Did you mean --allocations?'],
    [['extra'], 2, "Name the server's process by its number"],
    [[], 1, 'No server of pentaloop run or serve has the PID'],
  ]) {
    t.match(await runCli(t, ['profile', `${process.pid}`, ...flags], { cwd }), { code, stderr }, flags.join(' '));
  }
});
