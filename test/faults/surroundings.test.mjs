// A server as process 1, in a terminal, beside a rival for its port, and after a flood.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import * as sys from 'pentaloop/sys';
import t from 'tap';
import { host } from '../../dist/bridge/host.js';
import { appFile, connect, eachModel, encodeRequest, isRunning, Journal, lacking, sleep } from '../support/index.mjs';
import { plateau, range, request, root, scratch, start, startProbedCli } from '../support/index.mjs';
import { underModels, until, within } from '../support/index.mjs';
import { faultyApp, plainApp } from './apps/index.mjs';

t.jobs = 2;

const main = path.join(root, 'dist/cli/main.js');
const notLinux = process.platform !== 'linux' && 'it takes Linux';
const AS_PROCESS_1 = ['--user', '--map-root-user', '--pid', '--fork', '--kill-child'];
const noNamespaces = spawnSync('unshare', [...AS_PROCESS_1, 'true']).status !== 0 && 'unshare cannot make a namespace';

/** Runs a command that is killed when the test ends. `seen(pattern)` waits for its output. */
function launch(t, file, args) {
  const child = spawn(file, args);
  t.teardown(() => child.kill('SIGKILL'));
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (output += text));
  const exited = once(child, 'exit');
  return { child, seen: (pattern) => until(() => pattern.exec(output)), exit: () => within(exited, `${file} to end`) };
}

const childOf = ({ pid }) => Number(execFileSync('pgrep', ['-P', String(pid)], { encoding: 'utf8' }));

t.test('process 1 ends at a signal', { skip: noNamespaces }, async (t) => {
  const serve = (t, source) =>
    launch(t, 'unshare', [...AS_PROCESS_1, process.execPath, main, 'serve', appFile(t, source), '--port', '0']);

  t.test('while it starts', async (t) => {
    const run = serve(t, "console.log('loading'); setInterval(() => {}, 1000); await new Promise(() => {});");
    await run.seen(/loading/);
    process.kill(childOf(run.child), 'SIGTERM');
    t.same(await run.exit(), [143, null]);
  });

  t.test('at the second', async (t) => {
    const run = serve(
      t,
      "export default { http: () => '', dispose: () => new Promise(() => console.log('leaving')) };",
    );
    await run.seen(/serving/);
    process.kill(childOf(run.child), 'SIGINT');
    await run.seen(/leaving/);
    // Sooner, it would be the same signal twice.
    await sleep(500);
    process.kill(childOf(run.child), 'SIGINT');
    t.same(await run.exit(), [130, null]);
  });
});

t.test('the terminal closes', { skip: notLinux || lacking('script') }, (t) =>
  eachModel(t, async (t, { options }) => {
    const journal = new Journal(t);
    const config = { ...options, app: fileURLToPath(faultyApp), port: 0, data: { journal: journal.dir } };
    const file = path.join(scratch(t, { 'config.json': JSON.stringify(config) }), 'config.json');
    const run = launch(t, 'script', [
      '-qc',
      `exec '${process.execPath}' '${main}' serve --config '${file}'`,
      '/dev/null',
    ]);
    await run.seen(/serving/);
    const pid = childOf(run.child);
    t.teardown(() => isRunning(pid) && process.kill(pid, 'SIGKILL'));
    process.kill(pid, 'SIGHUP');
    t.ok(await run.seen(/reloaded/), 'while it is open, SIGHUP reloads');
    const started = journal.all('init').length;
    run.child.kill('SIGKILL');
    await until(() => !isRunning(pid), 'the server to stop');
    t.same([journal.all('init').length, journal.all('dispose').length], [started, started]);
  }),
);

t.test('nobody can take a port between its choice and its use', (t) =>
  underModels(t, ['sped', 'symped'], async (t, { options }) => {
    const { listen } = host;
    t.teardown(() => (host.listen = listen));
    const taken = [];
    host.listen = (endpoint, ...rest) => {
      try {
        if (endpoint.port !== 0) taken.push(sys.listen(endpoint));
      } catch (error) {
        if (error.code !== 'EADDRINUSE') throw error;
      }
      return listen(endpoint, ...rest);
    };
    t.equal((await request(await start(t, plainApp, options), '/worker')).status, 200);
    t.same(taken, []);
  }),
);

t.test('a connection has the keep-alive time that was asked for', { skip: notLinux }, (t) =>
  underModels(t, ['sped', 'symped', 'amped', 'mp'], async (t, { options }) => {
    const server = await start(t, plainApp, { ...options, socket: { keepAliveMs: 600_000 } });
    const client = await connect(t, server);
    await client.request('/worker');
    const [own, peer] = [server.port, client.socket.localPort].map((port) => port.toString(16).padStart(4, '0'));
    // proc_net(5): timer 2 is the keep-alive, and counts hundredths of a second.
    const line = new RegExp(`:${own} \\w+:${peer} 01 \\S+ 02:(\\w+)`, 'i');
    const [, left] = await until(() => line.exec(fs.readFileSync('/proc/net/tcp', 'utf8')), 'the timer');
    t.equal(Math.ceil(parseInt(left, 16) / 6000), 10, 'minutes');
  }),
);

t.test('memory returns after clients that never read', { skip: notLinux }, (t) =>
  underModels(t, ['symped', 'amped'], async (t, { options }) => {
    const { server } = await startProbedCli(t, fileURLToPath(plainApp), options);
    const residentMiB = () =>
      /VmRSS:\s*(\d+)/.exec(fs.readFileSync(`/proc/${server.child.pid}/status`, 'utf8'))[1] >> 10;
    await request(server, '/stream');
    const before = residentMiB();
    const clients = await Promise.all(range(100).map(() => connect(t, server)));
    for (const client of clients) {
      client.socket.pause();
      void client.write(Buffer.concat(Array(8).fill(encodeRequest('/stream'))));
    }
    await until(() => residentMiB() - before > 100, 'memory to be taken');
    const taken = (await plateau(residentMiB)) - before;
    for (const client of clients) client.destroy();
    t.ok(await until(() => residentMiB() - before < taken / 3, 'memory to return', 15_000));
    t.equal((await request(server, '/stream')).body.length, 12 << 20);
  }),
);
