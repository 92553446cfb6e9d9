// `pentaloop run` in front of the command that starts a program today.
import fs from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { freePort, request, root, runCli, scratch, spawnCli, until } from '../support/index.mjs';
import { facts, STARTED, startProgram } from './support.mjs';

const OFFLOAD = ['--offload', '/slow', '--workers', '2'];
const TSX = path.join(root, 'node_modules/.bin/tsx');
/** It listens too, and tells what it has seen of pentaloop. */
const STEP = `const server = require('http').createServer().listen(0, '127.0.0.1', () => {
  const seen = Object.entries(process.env).filter((pair) => /^PENTALOOP_(LAUNCH|WORKER)|^NODE_OPTIONS.*launch/.test(pair));
  console.log('step', process.argv[2], seen.length);
  server.close();
});`;
const env = { npm_config_update_notifier: 'false' };

const project = (t, scripts, files) =>
  scratch(t, { 'package.json': JSON.stringify({ scripts }), 'app.js': STARTED, 'step.js': STEP, ...files });
const command = (t, name, server) => runCli(t, [name, String(server.child.pid)]);
const copies = async (server) => [(await facts(server)).copy, (await facts(server, '/slow')).copy];

t.test('the options reach the program of npm start, and nothing else', async (t) => {
  const scripts = { prestart: 'node step.js hook', start: 'node step.js build && node app.js' };
  const helper = "if (process.env.PENTALOOP_WORKER_ID === '0') require('child_process').fork('step.js', ['helper']);";
  const cwd = project(t, scripts, { 'app.js': helper + STARTED });
  const server = await startProgram(t, [...OFFLOAD, '--admin-port', '0', 'npm', 'start'], { cwd, env });
  t.same(await copies(server), ['0', '1']);
  t.equal((await request(server.admin, '/readyz')).status, 200);
  await until(() => /^step helper/m.test(server.stdout));
  // The helper inherits the number of the copy, as under `pentaloop run app.js`.
  t.same(server.stdout.match(/^step .*/gm), ['step hook 0', 'step build 0', 'step helper 1']);
  t.match(await command(t, 'reload', server), { code: 1, stderr: /--supervise/ });
  await request(server, '/exit');
  t.equal((await server.exit()).code, 7);
});

t.test('a signal reaches the program behind a shell, and the command waits for it', async (t) => {
  const source = `${STARTED} process.on('SIGTERM', () => server.close(() => console.log('closed')));`;
  const server = await startProgram(t, ['sh', '-c', 'node app.js; true'], {
    cwd: project(t, {}, { 'app.js': source }),
  });
  await until(async () => /--supervise/.test((await command(t, 'reload', server)).stderr));
  server.child.kill('SIGTERM');
  t.match(await server.exit(), { signal: 'SIGTERM', stdout: /closed/ });
});

t.test("Node's flags apply in every copy, and the program is the process that was started", async (t) => {
  const cwd = project(t, {}, { '.env': 'GREETING=hello', 'pre.js': 'globalThis.preloaded = true;' });
  const flags = ['--env-file=.env', '-r', './pre.js', '--inspect=127.0.0.1:0'];
  for (const args of [
    [...flags, ...OFFLOAD],
    [...OFFLOAD, 'node', ...flags],
  ]) {
    const server = await startProgram(t, [...args, 'app.js'], { cwd });
    const wanted = { greeting: 'hello', preloaded: true, debugUrl: /^ws:/ };
    t.match(await facts(server), { ...wanted, pid: server.child.pid });
    t.match(await facts(server, '/slow'), { ...wanted, copy: '1' });
  }
});

for (const args of [
  ['--env-file=.env', 'app.js'],
  ['npm', 'start'],
  [TSX, '--env-file=.env', 'app.ts'],
]) {
  t.test(`${path.basename(args[0])} can be supervised, and a release reads its variables anew`, async (t) => {
    const files = { '.env': 'GREETING=one', 'app.ts': `${STARTED} enum OnlyTypeScript { Is }` };
    const cwd = project(t, { start: 'node --env-file=.env app.js' }, files);
    const server = await startProgram(t, ['--supervise', ...OFFLOAD, ...args], { cwd, env });
    t.match(await facts(server, '/slow'), { greeting: 'one', copy: '1' });
    for (const name of ['reload', 'restart']) {
      fs.writeFileSync(path.join(cwd, '.env'), `GREETING=${name}`);
      t.match(await command(t, name, server), { code: 0 });
      t.match(await facts(server, '/slow'), { greeting: name, copy: '1' });
    }
    server.child.kill('SIGKILL');
    await t.resolves(server.exit(), 'nothing outlives the command');
  });
}

/** tsx passes a signal on, and kills a child that has not confirmed it in 30 ms. Here the child takes the time it needs. */
const PATIENT_TSX = `const { prototype } = require('child_process').ChildProcess;
  const [{ kill }, { exit }] = [prototype, process];
  if (process.argv[1]?.endsWith('tsx')) prototype.kill = function (signal) {
    console.log('tsx sends', signal);
    globalThis.setTimeout = (then) => this.once('exit', then);
    process.exit = (code) => setImmediate(exit, code);
    return kill.call(this, signal);
  };`;

t.test('tsx lets a supervised program shut down', async (t) => {
  const source = `${STARTED} process.on('SIGTERM', () => server.close(() => (process.exitCode = 5)));`;
  const cwd = project(t, {}, { 'patient.cjs': PATIENT_TSX, 'app.js': source });
  const server = await startProgram(t, ['--supervise', TSX, 'app.js'], {
    cwd,
    env: { NODE_OPTIONS: '-r ./patient.cjs' },
  });
  server.child.kill('SIGTERM');
  t.has(await server.exit(), { code: 5 });
  t.same(server.stdout.match(/^tsx .*/gm), ['tsx sends SIGTERM']);
});

t.test("an env file's NODE_OPTIONS counts under a launcher, whatever else the line has", async (t) => {
  const cwd = project(t, {}, { '.env': 'NODE_OPTIONS=-r ./pre.js', 'pre.js': 'globalThis.preloaded = true;' });
  const line = 'false || true; node --env-file=.env app.js && echo done';
  const server = await startProgram(t, [...OFFLOAD, 'sh', '-c', line], { cwd, env: { NODE_OPTIONS: undefined } });
  t.match(await facts(server, '/slow'), { preloaded: true, copy: '1' });
});

t.test('a step that fails runs once under --supervise, and its code is the command', async (t) => {
  const cwd = project(t, {}, { 'fail.js': "console.log('ran'); process.exit(3);" });
  const run = await runCli(t, ['run', '--supervise', 'sh', '-c', 'node fail.js || exit; node app.js'], { cwd });
  t.match(run, { code: 3, stdout: /^ran\n$/ });
});

t.test('it says so if nothing listens', async (t) => {
  const cwd = project(t, {}, { 'quiet.js': '' });
  for (const args of [['quiet.js'], ['sh', '-c', 'node quiet.js']]) {
    const run = await runCli(t, ['run', ...OFFLOAD, ...args], { cwd });
    t.match(run, { code: 0, stderr: /no node:http or node:https server has listened/ });
  }
});

for (const policy of ['rr', 'none']) {
  t.test(`the workers of node:cluster offload, and share the admin port (${policy})`, async (t) => {
    const source = `const cluster = require('cluster');
      if (cluster.isPrimary) cluster.fork(), cluster.fork(); else { ${STARTED} }`;
    const [port, admin] = [await freePort('127.0.0.1'), await freePort('127.0.0.1')];
    const run = spawnCli(t, ['run', ...OFFLOAD, '--admin-port', String(admin), 'app.js'], {
      cwd: project(t, {}, { 'app.js': source }),
      env: { PORT: port, NODE_CLUSTER_SCHED_POLICY: policy },
    });
    await until(() => run.stderr.match(/admin on/g)?.length === 3, 'the primary and both workers');
    const server = { url: `http://127.0.0.1:${port}` };
    t.same(await copies(server), ['0', '1']);
    t.ok((await facts(server, '/slow')).worker, 'an extra copy takes the branch of a worker');
    t.equal((await request({ url: `http://127.0.0.1:${admin}` }, '/readyz')).status, 200);
    t.notMatch(run.stderr, 'Node itself serves');
  });
}
