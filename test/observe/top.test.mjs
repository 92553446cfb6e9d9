// `pentaloop top` without a terminal, and its figures in every mode.
import { execFile, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import t from 'tap';
import { Attachment } from '../../dist/cli/top/attachment.js';
import { Meter } from '../../dist/cli/top/figures.js';
import { request, root, runCli, scratch, spawnCli, traffic, until } from '../support/index.mjs';
import { MODES, startMode } from './live-servers.mjs';

/** What the command does, with a look whenever the test wants one. */
async function attach(t, { pid }) {
  const [server, meter] = [new Attachment(pid), new Meter(pid)];
  t.teardown(() => server.leave());
  const look = async () => meter.add(await server.look());
  const first = await look();
  const when = (condition) =>
    until(async () => {
      const figures = await look();
      return condition(figures) && figures;
    }, String(condition));
  return { first, when, leave: () => server.leave() };
}

const routeIn = ({ routes }, name) => routes.find(({ route }) => route === name);
const stuckIn = ({ workers }) =>
  workers.find(({ stuck }) => stuck?.route === 'GET /hold/:key' && stuck.location)?.stuck;
const allAttached = ({ workers }) => workers.every(({ heapBytes }) => heapBytes > 0);
const json = async (t, { pid }) =>
  JSON.parse((await runCli(t, ['top', `${pid}`, '--json', '--interval-ms=100'])).stdout);

for (const [name, { threads }] of Object.entries(MODES)) {
  t.test(`routes, workers and a stuck handler: ${name}`, async (t) => {
    const server = await startMode(t, name);
    const top = await attach(t, server);
    await top.when(allAttached);
    for (const target of ['/users/ada', '/users/bob', '/users/eve', '/fail', '/slow/20', '/slow/20'])
      await request(server, target);
    const figures = await top.when(({ routes }) => routes.reduce((sum, { requests }) => sum + requests, 0) >= 6);
    t.match(routeIn(figures, 'GET /users/:name'), { requests: 3, errors: 0 });
    t.match(routeIn(figures, 'GET /fail'), { requests: 1, errors: 1 });
    // An offloaded route goes by the pattern that the option gave.
    t.equal(routeIn(figures, name === 'run --offload' ? '/slow/:ms' : 'GET /slow/:ms').requests, 2);
    t.equal(figures.workers.length, threads);
    t.ok(figures.workers.every(({ load, rssBytes }) => load >= 0 && load <= 1 && rssBytes > 0));
    t.same(figures.addresses, [String(server.port)]);

    const release = await server.hold();
    const held = await top.when(stuckIn);
    t.match(stuckIn(held).location, /work\.js:5:\d+$/);
    t.notMatch(JSON.stringify(held), /secret|ada/);
    await top.when((later) => stuckIn(later)?.ms > stuckIn(held).ms);
    await release();
    await top.when((later) => !stuckIn(later));
  });
}

for (const name of ['run', 'run with stallMs 0', 'serve symped', 'serve mp']) {
  t.test(`it attaches to a server that is stuck already: ${name}`, async (t) => {
    const server = await startMode(t, name);
    await server.hold();
    t.match((await until(async () => stuckIn(await json(t, server)))).location, /work\.js:5:/);
  });
}

t.test('work after an await is charged to its route, and times are measured', async (t) => {
  const program = `const { spin } = require('./work.js');
    const app = require(${JSON.stringify(path.join(root, 'node_modules/fastify'))})();
    const turn = () => new Promise((resolve) => setTimeout(resolve, 1));
    app.get('/invoices/:id', async () => { await turn(); spin(30); await turn(); return 'invoice'; });
    app.get('/waits', () => new Promise((resolve) => setTimeout(resolve, 30, 'waited')));
    app.listen({ port: 0, host: '127.0.0.1' }, () => console.log('listening ' + app.server.address().port));`;
  const server = await startMode(t, 'run', { 'program.js': program });
  await request(server, '/invoices/1');
  const top = await attach(t, server);
  await top.when(allAttached);
  for (const target of ['/invoices/7', '/waits']) traffic(t, server, () => target, { clients: 1 });
  const figures = await top.when(
    (each) => routeIn(each, 'GET /waits')?.requests >= 10 && routeIn(each, 'GET /invoices/:id')?.perSecond > 0,
  );
  const invoices = routeIn(figures, 'GET /invoices/:id');
  t.ok(invoices.threadShare >= 0.8 * invoices.perSecond * 0.03, `a share of ${invoices.threadShare}`);
  t.ok(invoices.p50Ms >= 25 && invoices.p99Ms >= invoices.p50Ms, `a median of ${invoices.p50Ms}`);
});

t.test('stalls from before it attached, and from a release that has gone', async (t) => {
  const server = await startMode(t, { threads: 1, cli: ['run', '--supervise', 'program.js'] });
  await request(server, '/users/ada');
  const release = await server.hold();
  await server.logged(/has been stalled/);
  await release();
  await server.logged(/worker 0 stalled for \d+ ms in GET \/hold/);
  t.match(await runCli(t, ['reload', String(server.pid)]), { code: 0 });
  const top = await attach(t, server);
  const isHold = ({ route }) => route === 'GET /hold/:key';
  t.match(top.first.stalls.filter(isHold), { length: 1, 0: { ended: true, location: /work\.js:5:/ } });

  let count = 0;
  const isCounted = async (before) => {
    const pids = before.workers.map(({ pid }) => pid);
    const isNew = ({ workers }) => workers.length === 1 && !pids.includes(workers[0].pid);
    await top.when((each) => isNew(each) && allAttached(each));
    await request(server, '/users/bob');
    count++;
    return top.when((each) => routeIn(each, 'GET /users/:name')?.requests === count);
  };
  const first = await isCounted({ workers: [] });
  await runCli(t, ['reload', String(server.pid)]);
  const second = await isCounted(first);
  process.kill(second.workers[0].pid, 'SIGKILL');
  t.ok((await isCounted(second)).stalls.some(isHold), 'it has gone on through a reload and a crash');
});

t.test('a native call, and the connections that wait behind it', async (t) => {
  const work = `exports.hold = () => require('node:child_process').execSync('touch held; while [ -e held ]; do sleep 0.05; done');`;
  const server = await startMode(t, 'run', { 'work.js': work });
  const top = await attach(t, server);
  await top.when(allAttached);
  const release = await server.hold();
  const waiting = [request(server, '/fail'), request(server, '/fail')];
  const { workers } = await top.when((each) => each.workers[0].stuck?.inNativeCall);
  t.match(workers[0].stuck, { route: 'GET /hold/:key', location: null });
  if (process.platform === 'linux') await top.when(({ queues }) => queues.unaccepted === 2);
  await Promise.all([release(), ...waiting]);
});

t.test('requests that wait for an extra copy are shown as queued', async (t) => {
  const cli = ['run', '--offload', '/hold/:key', '--workers', '2', 'program.js'];
  const server = await startMode(t, { threads: 2, cli });
  const top = await attach(t, server);
  await server.hold();
  for (let count = 0; count < 8; count++) request(server, '/hold/more').catch(() => {});
  const { workers } = await top.when(({ queues }) => queues.requests > 0);
  t.match(workers, [{ pool: false }, { pool: true }]);
});

t.test('its cost ends when the last command has left, or is killed', async (t) => {
  const server = await startMode(t, 'serve mp');
  const isFollowed = async () => (await request(server, '/followed')).text === 'true';
  t.notOk(await isFollowed());
  const command = spawnCli(t, ['top', String(server.pid), '--interval-ms', '600000']);
  await until(isFollowed);
  const other = await attach(t, server);
  await other.when(allAttached);
  command.child.kill('SIGKILL');
  await command.exit();
  t.ok(await isFollowed());
  other.leave();
  await until(async () => !(await isFollowed()));
});

t.test('a thread with very many callbacks stops following them, and still counts', async (t) => {
  const work = `exports.spin = () => {};`;
  const program = `const app = require(${JSON.stringify(path.join(root, 'node_modules/express'))})();
    app.get('/many', async (req, res) => { for (let i = 0; i < 20000; i++) await null; res.end(); });
    const server = app.listen(0, '127.0.0.1', () => console.log('listening ' + server.address().port));`;
  const server = await startMode(t, 'run', { 'program.js': program, 'work.js': work });
  const top = await attach(t, server);
  traffic(t, server, () => '/many', { clients: 1 });
  const { routes } = await top.when((each) => each.sharesAreEstimates && each.routes[0]?.requests > 0);
  t.ok(await top.when((each) => each.routes[0].requests > routes[0].requests + 5));
});

t.test('without a terminal it prints once, with source-mapped lines', async (t) => {
  const source = `import { existsSync, writeFileSync } from 'node:fs';
    import { createServer } from 'node:http';
    interface Erased {
      field: number;
    }
    const server = createServer((req, res) => {
      writeFileSync('held', '');
      while (existsSync('held'));
      res.end();
    }).listen(0, '127.0.0.1', () => console.log('listening ' + (server.address() as { port: number }).port));`;
  const server = await startMode(t, { threads: 1, cli: ['run', 'main.ts'] }, { 'main.ts': source });
  await server.hold();
  const options = { cwd: fs.realpathSync(server.cwd) };
  const { code, stdout } = await until(async () => {
    const result = await runCli(t, ['top', String(server.pid), '--interval-ms', '100'], options);
    return / at main/.test(result.stdout) && result;
  });
  t.equal(code, 0);
  t.match(stdout, /^Worker 0 is stuck for .* in GET \/:id\/:id, at main\.ts:8$/m);
  t.match(stdout, new RegExp(`^0 +${server.pid} +stuck `, 'm'));
  t.notOk(stdout.includes('\x1b'));
});

t.test("a route's name cannot steer the terminal, in the text or in JSON", async (t) => {
  const name = '/a\x1bc\x9b2J/:id';
  const program = `const app = require(${JSON.stringify(path.join(root, 'node_modules/express'))})();
    app.get(${JSON.stringify(name)}, (req, res) => res.end());
    const server = app.listen(0, '127.0.0.1', () => console.log('listening ' + server.address().port));`;
  const server = await startMode(t, 'run', { 'program.js': program });
  traffic(t, server, () => '/a%1Bc%C2%9B2J/7', { clients: 1 });
  const printed = (...flags) =>
    until(async () => {
      const { stdout } = await runCli(t, ['top', String(server.pid), '--interval-ms=100', ...flags]);
      return stdout.includes('2J/:id') && stdout;
    });
  const [text, asJson] = [await printed(), await printed('--json')];
  t.notMatch(text + asJson, /[^\P{Cc}\n]/u);
  t.ok(routeIn(JSON.parse(asJson), `GET ${name}`), 'a script gets the name as it is');
});

t.test('it says which port it cannot count', async (t) => {
  const program = `const server = require('node:http2').createServer();
    server.listen(0, '127.0.0.1', () => console.log('listening ' + server.address().port));`;
  const server = await startMode(t, 'run', { 'program.js': program });
  const { uncounted } = await (await attach(t, server)).when(allAttached);
  t.same(uncounted, [`port ${server.port}`]);
});

const ISOLATED = ['--user', '--map-root-user', '--pid', '--fork', '--kill-child', '--mount-proc'];
const noNamespaces = spawnSync('unshare', [...ISOLATED, 'true']).status !== 0 && 'unshare cannot make a namespace';

t.test('without a PID it takes the only server', { skip: noNamespaces }, async (t) => {
  const script = `cli() { "$NODE" "$MAIN" "$@"; }
    cli top; echo "code $?"
    cli run program.js &
    until cli top --json --interval-ms 100 2>/dev/null; do sleep 0.2; done`;
  const cwd = scratch(t, { 'program.js': `require('node:http').createServer().listen('app.sock');` });
  const env = { ...process.env, NODE: process.execPath, MAIN: path.join(root, 'dist/cli/main.js') };
  const options = { cwd, env, timeout: 60_000, killSignal: 'SIGKILL' };
  const { stdout, stderr } = await promisify(execFile)('unshare', [...ISOLATED, 'sh', '-c', script], options);
  t.match(stderr, /No server of yours is running/);
  t.match(stdout, /^code 1\n\{"pid":\d+,/);
});

t.test('mistakes', async (t) => {
  const top = (...args) => runCli(t, ['top', ...args]);
  t.match(await top(String(process.pid)), { code: 1, stdout: '', stderr: /No server of pentaloop run or serve/ });
  t.match(await top('server.js'), { code: 2, stderr: /by its number: pentaloop top PID/ });
  t.match(await top(String(process.pid), '--interval-ms', '1s'), { code: 2, stderr: /--interval-ms .*from 100 to/ });
});
