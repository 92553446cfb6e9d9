import fs from 'node:fs';
import path from 'node:path';
import t from 'tap';
import ts from 'typescript';
import { freePort, request, root, runCli, scratch, until } from '../support/index.mjs';
import { startProgram } from './support.mjs';

const SOURCE = `const express = require(${JSON.stringify(path.join(root, 'node_modules/express'))});
const orders = require('pentaloop/io').counter('orders_total', { help: 'Orders' });
type Unused = number;
const now = (): number => process.cpuUsage().user / 1000;
const reports = express.Router();
reports.get('/:year/sum', (req, res) => {
  for (const end = now() + 300, turns = [0]; turns[0]++ % 1e8 > 0 || now() < end; );
  res.send('sum');
});
const app = express().use('/reports', reports);
app.post(/^\\/late/, async (req, res) => {
  await new Promise((resolve) => setTimeout(resolve, 5));
  require('crypto').pbkdf2Sync('a', 'b', 600_000, 32, 'sha512');
  res.send('late');
});
app.get(['/', '/extra'], (req, res) => { orders.inc(); res.send('ok'); });
app.get('/stop', (req, res) => { server.close(); setInterval(() => {}, 1000); res.send('ok'); });
const server = app.listen(0, '127.0.0.1', () => process.env.PENTALOOP_WORKER_ID > '0' || console.log('listening ' + server.address().port));
process.on('SIGTERM', () => process.exit());
`;

const { outputText, sourceMapText } = ts.transpileModule(SOURCE, {
  fileName: 'app.ts',
  compilerOptions: { sourceMap: true, target: 'es2022' },
});
const cwd = scratch(t, { 'app.ts': SOURCE, 'app.js': outputText, 'app.js.map': sourceMapText });

/** The watcher starts a little after the program listens. */
async function reportOf(server, target, options, pattern) {
  return until(async () => (await request(server, target, options)) && pattern.exec(server.stderr)?.[0], 'a report');
}

for (const script of ['app.js', 'app.ts']) {
  t.test(`a stall report of ${script} names the source's line, and ends with the flag that cures it`, async (t) => {
    const server = await startProgram(t, [script], { cwd });
    const busy = await reportOf(server, '/reports/2031/sum', {}, /^pentaloop: .* in GET [^]*?--offload .*\n/m);
    t.match(busy, /stalled for \d+ ms in GET \/reports\/:year\/sum, at .*app\.ts:7:/);
    t.match(busy, /--offload 'GET \/reports\/:year\/sum'\n$/);
    // What a client has put into the path does not reach a shell.
    const pattern = /^pentaloop: .* in POST [^]*?--offload .*\n/m;
    const late = await reportOf(server, "/late/42/';id;'?x", { body: '' }, pattern);
    t.match(late, /app\.ts:13:[^]*pbkdf2Sync blocks.*\n.*--offload 'POST \/late\/:id\/:id'\n$/);
  });
}

t.test('the admin port counts for all copies, and answers while the program is stuck', async (t) => {
  const server = await startProgram(t, ['--admin-port', '0', '--offload', '/extra', '--workers', '2', 'app.js'], {
    cwd,
  });
  const stats = async () => (await request(server.admin, '/stats')).json;
  await until(async () => (await request(server.admin, '/readyz')).status === 200);
  for (const target of ['/', '/extra', '/extra', '/missing']) await request(server, target);
  await until(async () => (await stats()).requests === 4);
  t.has(await stats(), {
    statuses: { '2xx': 3, '4xx': 1 },
    workers: [
      { workerId: 0, pid: server.child.pid, requests: 2 },
      { workerId: 1, requests: 2 },
    ],
  });
  const { text } = await request(server.admin, '/metrics');
  t.match(text, /^pentaloop_request_duration_seconds_count 4$/m);
  t.match(text, /^orders_total 3$/m);

  const slow = request(server, '/late', { body: '' });
  await until(async () => (await stats()).workers[0].inFlight === 1);
  await slow;
  await until(async () => (await stats()).stalls > 0);
  const late = await until(async () => (await stats()).routes.find(({ route }) => route === 'POST /late'));
  t.ok(late.durationMs >= 4, `a route that waits for 5 ms has taken ${late.durationMs}`);
  await request(server, '/stop');
  await until(async () => (await request(server.admin, '/readyz')).text === 'draining\n');
});

t.test('an admin port that is taken stops the start', async (t) => {
  const port = String(await freePort('127.0.0.1'));
  await startProgram(t, ['--admin-port', port, 'app.js'], { cwd });
  const second = await runCli(t, ['run', '--admin-port', port, 'app.js'], { cwd });
  t.match(second, { code: 1, stdout: /^$/, stderr: /EADDRINUSE.*the option admin/ });
});

t.test('--cpu-prof', async (t) => {
  const server = await startProgram(t, ['--cpu-prof', 'app.js'], { cwd });
  await request(server, '/reports/1/sum');
  server.child.kill('SIGTERM');
  await server.exit();
  const [name] = fs.readdirSync(cwd).filter((each) => each.endsWith('.cpuprofile'));
  t.ok(
    JSON.parse(fs.readFileSync(path.join(cwd, name))).nodes.some(({ callFrame }) => callFrame.url.endsWith('app.js')),
  );
});
