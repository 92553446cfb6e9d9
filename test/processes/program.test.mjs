// In a worker process, the app has what it would have under node.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { appFile, Journal, lacking, range, request, scratch, spawnNode, start } from '../support/index.mjs';
import { startProbed, underModels, until, variants, within } from '../support/index.mjs';

const app = new URL('./apps/program.mjs', import.meta.url);
const withProcesses = variants.filter(({ processes }) => processes).map(({ name }) => name);

t.test('the app runs on the main thread', (t) =>
  underModels(t, withProcesses, async (t, { options }) => {
    const { server, journal } = await startProbed(t, app, options);
    const { json } = await request(server, `/facts?dir=${scratch(t)}`);
    t.strictSame(json, { isMainThread: true, hours: 9, mode: 0o640, fds: [1, 2], send: 'undefined' });
    const inherited = (await request(server, '/inherited')).text.trim().split('\n');
    t.ok(inherited.length <= 5, `its children get the standard streams, and what ls opens: ${inherited}`);

    const pid = (await request(server, '/pid')).json;
    process.kill(pid, 'SIGUSR2');
    await journal.seen('signal', { pid });
    await request(server, '/survive');
    await journal.seen('caught', { message: 'survived' });
    t.equal(server.stats().restarts, 0, 'an error that it catches is its own business');
    await server.close();
    t.match(journal.all('exit', { pid }), [{ code: 0 }]);
    t.same(journal.all('message'), [], "it hears none of the supervisor's messages");
  }),
);

t.test("process.send and message lead to the server's parent", (t) =>
  underModels(t, ['symped-process', 'amped-process'], async (t, { options }) => {
    const journal = new Journal(t);
    const settings = { ...options, app: app.href, host: '127.0.0.1', port: 0, data: { journal: journal.dir } };
    const main = `import { serve } from 'pentaloop';
      const server = await serve(${JSON.stringify(settings)});
      process.once('SIGTERM', () => server.close());
      process.send({ url: server.url });`;
    const child = fork(appFile(t, main));
    t.teardown(() => child.kill('SIGKILL'));
    const next = async () => (await within(once(child, 'message'), 'a message'))[0];
    const server = await next();
    const [message] = await Promise.all([next(), request(server, '/send')]);
    t.strictSame(message, { type: 'failed', from: 'the app' });
    child.send({ type: 'stop' });
    await until(() => journal.all('message').length === 2, 'both workers to hear it');
    t.same(new Set(journal.all('message').map(({ message }) => message.type)), new Set(['stop']));
    t.equal((await request(server, '/pid')).status, 200, 'neither is taken for a message of the supervisor');
    child.kill('SIGTERM');
    t.same(await within(once(child, 'exit'), 'the exit'), [0, null], 'the relay does not keep a closed server');
  }),
);

t.test("what a thread's app posts to its parentPort is not for the supervisor", async (t) => {
  const { server } = await startProbed(t, app, { isolation: 'thread' });
  t.equal((await request(server, '/post')).text, 'posted');
  await server.reload();
  t.equal(server.stats().restarts, 0);
});

t.test("Node's flags reach the app, once, but for the parent's own script", async (t) => {
  const dir = scratch(t, {
    'preload.cjs': "require('node:fs').appendFileSync(`${__dirname}/loads`, `${process.pid}\\n`);",
    'app.mjs': 'export default { http: () => String(process.pid) };',
  });
  const script = `import { serve } from 'pentaloop';
    const server = await serve({ app: 'app.mjs', model: 'amped', isolation: 'process', workers: 1, host: '127.0.0.1', port: 0 });
    console.log(await (await fetch(server.url)).text());
    await server.close();`;
  const flags = ['--input-type', 'module', '--require', './preload.cjs', '-e', script];
  const { code, stdout } = await spawnNode(t, flags, { cwd: dir }).exit();
  t.equal(code, 0);
  const loads = fs.readFileSync(path.join(dir, 'loads'), 'utf8').split('\n');
  t.equal(loads.filter((pid) => pid === stdout.trim()).length, 1);
});

// As libuv does where it has posix_spawn. The flag is shared with the parent.
t.test('a spawn that clears O_NONBLOCK on what the process inherits', { skip: lacking('perl') }, (t) => {
  const node = process.execPath;
  const wrapper = `#!/usr/bin/env perl
    use Fcntl;
    $^F = 64;
    for my $fd (3 .. 63) {
      open($files[$fd], '<&=', $fd) or next;
      fcntl($files[$fd], F_SETFL, fcntl($files[$fd], F_GETFL, 0) & ~O_NONBLOCK);
    }
    exec '${node}', @ARGV;`;
  process.execPath = path.join(scratch(t, { node: wrapper }), 'node');
  t.teardown(() => (process.execPath = node));
  fs.chmodSync(process.execPath, 0o755);
  const hello = appFile(t, "export default { http: () => 'hello' };");
  return underModels(t, ['symped-process', 'amped-process', 'mp'], async (t, { options }) => {
    const server = await start(t, hello, options);
    for (const n of range(4)) t.equal((await request(server, '/')).text, 'hello', `connection ${n}`);
  });
});

t.test("a worker's last error arrives, although a message to it has failed meanwhile", async (t) => {
  const dir = scratch(t, {
    'app.mjs': `export default { http: () => '', init() {
      process.on('SIGUSR2', () => { throw new Error('my last words'); });
    } };`,
    'main.mjs': `import { execFileSync } from 'node:child_process';
      import { serve } from 'pentaloop';
      const server = await serve({ app: 'app.mjs', host: '127.0.0.1', port: 0 });
      const [{ pid }] = server.stats().workers;
      process.kill(pid, 'SIGUSR2');
      // This thread reads nothing until the worker has ended, with all of its threads, and has been written to.
      while (!/^Z[^l]*$/.test(execFileSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'latin1' })));
      await server.close();`,
  });
  t.match(await spawnNode(t, ['main.mjs'], { cwd: dir }).exit(), { code: 0, stderr: /my last words/ });
});
