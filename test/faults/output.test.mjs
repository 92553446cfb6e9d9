// Standard streams that are closed, full or slow.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { appFile, eachModel, range, request, root, runCli, scratch, spawnNode } from '../support/index.mjs';
import { connect, sleep, startProbedCli, underModels, until, within } from '../support/index.mjs';
import { plainApp } from './apps/index.mjs';

t.jobs = 2;

const app = fileURLToPath(plainApp);
const noFullDisk = !fs.existsSync('/dev/full') && 'this system has no /dev/full';
const startPlain = async (t, options) => (await startProbedCli(t, app, options)).server;

/** Without waiting for its output to be read. */
async function stop({ child }) {
  child.kill('SIGTERM');
  return within(once(child, 'exit'), 'the server to end');
}

async function survivesWriting(t, server) {
  for (let round = 0; round < 3; round++) {
    t.equal((await request(server, '/throw')).status, 500);
    for (const to of ['log', 'error'])
      t.equal((await request(server, `/log?to=${to}&bytes=9999&lines=40`)).text, 'logged');
  }
}

t.test('the readers have gone', (t) =>
  eachModel(t, async (t, { options }) => {
    const server = await startPlain(t, { ...options, accessLog: true, timeouts: { graceMs: 600_000 } });
    server.child.stdout.destroy();
    server.child.stderr.destroy();
    await survivesWriting(t, server);
    t.same(await stop(server), [0, null]);
  }),
);

t.test('nobody reads', (t) =>
  eachModel(t, async (t, { options }) => {
    const server = await startPlain(t, { ...options, accessLog: true, timeouts: { graceMs: 200 } });
    const streams = [server.child.stdout.pause(), server.child.stderr.pause()];
    t.teardown(() => streams.forEach((stream) => stream.destroy()));
    await survivesWriting(t, server);
    // Starting a process makes the descriptors that it inherits blocking, for the parent too.
    const { text: first } = await request(server, '/worker');
    server.child.kill('SIGHUP');
    await request(server, '/crash');
    await until(async () => (await request(server, '/worker').catch(() => ({ text: first }))).text !== first);
    t.same(await stop(server), [0, null]);
  }),
);

t.test('a reader that comes late gets every line, within the grace', (t) =>
  eachModel(t, async (t, { options }) => {
    const server = await startPlain(t, { ...options, timeouts: { graceMs: 600_000 } });
    server.child.stdout.pause();
    for (const n of range(4)) await request(server, `/log?text=${n}&bytes=999&lines=500`);
    server.child.kill('SIGTERM');
    await until(() => request(server, '/worker').then(() => false, Boolean), 'the port to close');
    server.child.stdout.resume();
    const { code, stdout } = await server.exit();
    t.equal(code, 0);
    for (const n of range(4)) t.equal(stdout.match(new RegExp(`^${n}\\.{998}$`, 'gm')).length, 500);
  }),
);

t.test('a reader that has stopped costs bounded memory, and is told what it has missed', async (t) => {
  const server = await startPlain(t, { model: 'sped' });
  server.child.stdout.pause();
  await request(server, '/log?bytes=999999&lines=30');
  // A reader counts as stopped after five seconds.
  await sleep(6500);
  await request(server, '/worker');
  server.child.stdout.resume();
  const [, dropped] = await until(() => /pentaloop: (\d+) bytes were dropped/.exec(server.stdout.slice(-200)));
  t.equal(server.stdout.match(/^\.+$/gm).length + dropped / 1e6, 30);
});

t.test('a program that calls serve() outlives the reader of its standard error', async (t) => {
  for (const given of ['url', '(await import(url)).default']) {
    const main = appFile(
      t,
      `import { serve } from 'pentaloop';
      const url = ${JSON.stringify(plainApp)};
      console.error((await serve({ app: ${given}, port: 0 })).url);`,
    );
    const run = spawnNode(t, [main]);
    const [, url] = await run.logged(/(http:\S+)\n/);
    run.child.stderr.destroy();
    await survivesWriting(t, { url });
  }
});

t.test('standard error is a full disk', { skip: noFullDisk }, async (t) => {
  const main = path.join(root, 'dist/cli/main.js');
  const child = spawn('sh', ['-c', 'exec "$@" 2>/dev/full', 'sh', process.execPath, main, 'serve', app, '--port', '0']);
  t.teardown(() => child.kill('SIGKILL'));
  const [line] = await within(once(child.stdout, 'data'), 'the ready line');
  child.stdout.resume();
  await survivesWriting(t, { url: /http:\S+/.exec(line)[0] });
  t.same(await stop({ child }), [0, null]);
});

t.test("a client's text in an error neither steers a terminal nor forges a report", (t) =>
  underModels(t, ['symped', 'amped', 'mp'], async (t, { options }) => {
    const server = await startPlain(t, options);
    const text = encodeURIComponent('\x1b[2J\x9b2J\r\npentaloop: forged');
    await request(server, `/throw?text=${text}`);
    await request(server, `/crash?text=${text}`);
    for (const word of ['bad', 'worse']) await server.logged(new RegExp(`${word} .*\\[2J[^]*forged`));
    t.match(server.stderr, 'bad \\u001b[2J\\u009b2J\\u000d\n');
    t.notMatch(server.stderr, /[^\n -~]|^pentaloop: forged/m);
  }),
);

t.test("the access log's disk is full", { skip: noFullDisk }, (t) =>
  eachModel(t, async (t, { options }) => {
    const accessLog = { file: '/dev/full', maxBytes: 1000, flushMs: 0 };
    const server = await startPlain(t, { ...options, accessLog, admin: { port: 0 } });
    const [, url] = await server.logged(/admin on (\S+)/);
    await request(server, '/worker');
    await server.logged(/access log cannot be written: No space left on device/);
    const client = await connect(t, server);
    for (let n = 0; n < 100; n++) await client.request('/worker');
    const [, dropped] = /^pentaloop_access_log_dropped_total (\d+)/m.exec((await request({ url }, '/metrics')).text);
    t.ok(dropped > 80 && dropped <= 100, `${dropped} lines`);
    t.equal(server.stderr.match(/access log/g).length, 1);
  }),
);

t.test("the access log's folder is missing", (t) =>
  eachModel(t, async (t, { options }) => {
    const dir = scratch(t, {
      'config.json': JSON.stringify({ ...options, app, port: 0, accessLog: { file: 'no/log' } }),
    });
    const { code, stderr } = await runCli(t, ['serve', '--config', path.join(dir, 'config.json')]);
    t.equal(code, 1);
    for (const part of ['ENOENT', 'accessLog.file', path.join(dir, 'no/log')]) t.match(stderr, part);
  }),
);
