import { fileURLToPath } from 'node:url';
import t from 'tap';
import { httpApp } from '../conformance/apps/index.mjs';
import { appFile, connect, eachModel, request, spawnNode, startCli, startProbedCli } from '../support/index.mjs';
import { namesOf, sleep, spawnCli, underModels } from '../support/index.mjs';

/** A server with a request that is held until the gate 'held' opens, and an idle connection. */
async function holding(t, options, spawnOptions) {
  const { server, journal } = await startProbedCli(t, fileURLToPath(httpApp), options, spawnOptions);
  const [idle, busy] = [await connect(t, server), await connect(t, server)];
  await idle.request('/');
  busy.send('/held?id=held');
  const { worker } = await journal.seen('held');
  return { server, journal, idle, busy, worker };
}

async function endsGracefully(t, { server, journal, idle, busy, worker }) {
  t.equal(await idle.closed(), '');
  journal.open('held');
  t.equal((await busy.reply()).text, 'released');
  t.hasStrict(await server.exit(), { code: 0, signal: null });
  t.equal(journal.all('dispose', { worker }).length, 1);
}

t.test('SIGTERM lets requests finish', (t) =>
  eachModel(t, async (t, { options }) => {
    const held = await holding(t, options);
    held.server.child.kill('SIGTERM');
    await endsGracefully(t, held);
  }),
);

t.test('so does Ctrl-C, which a terminal sends to the whole process group', (t) =>
  underModels(
    t,
    namesOf(({ name, processes }) => processes || name === 'symped'),
    async (t, { options }) => {
      const held = await holding(t, options, { detached: true });
      process.kill(-held.server.child.pid, 'SIGINT');
      await endsGracefully(t, held);
    },
  ),
);

t.test('a signal that comes twice at once, as through npx or timeout, counts once', async (t) => {
  const held = await holding(t, {}, { detached: true });
  // The second is sent from inside, as soon as the first has been handled. Two that are pending would merge.
  const preload = appFile(t, "process.once('SIGINT', () => setImmediate(() => process.kill(process.pid, 'SIGINT')));");
  const echoing = await holding(t, {}, { env: { NODE_OPTIONS: `--import ${preload}` } });
  echoing.server.child.kill('SIGINT');
  await endsGracefully(t, echoing);
  held.server.child.kill('SIGTERM');
  process.kill(-held.server.child.pid, 'SIGTERM');
  await endsGracefully(t, held);
});

t.test("a person's second signal does not wait", async (t) => {
  const { server, idle } = await holding(t, { timeouts: { graceMs: 600_000 } });
  server.child.kill('SIGINT');
  await idle.closed();
  await sleep(500);
  server.child.kill('SIGINT');
  t.hasStrict(await server.exit(), { signal: 'SIGINT' });
});

t.test("the app's own timers do not keep the command alive", async (t) => {
  const app = appFile(t, "setInterval(() => {}, 1000); export default { http: () => 'hello' };");
  const server = await startCli(t, ['serve', app, '--port', '0', '--model', 'amped']);
  t.equal((await request(server, '/')).text, 'hello');
  server.child.kill('SIGTERM');
  t.has(await server.exit(), { code: 0 });
});

t.test('a program that calls serve() lives until close(), and then ends by itself', (t) =>
  eachModel(t, async (t, { options }) => {
    const app = appFile(t, "export default { http: () => 'hello' };");
    const main = appFile(
      t,
      `import { serve } from 'pentaloop';
      const server = await serve(${JSON.stringify({ ...options, app, port: 0 })});
      process.once('SIGUSR2', () => server.close());
      console.error(server.url);`,
    );
    const run = spawnNode(t, [main]);
    const [, url] = await run.logged(/(http:\S+)\n/);
    t.equal((await request({ url }, '/')).text, 'hello');
    run.child.kill('SIGUSR2');
    t.hasStrict(await run.exit(), { code: 0, signal: null });
  }),
);

t.test('SIGHUP during the start reloads after it', async (t) => {
  const app = appFile(
    t,
    "console.error('loading'); export default { init: () => new Promise((resolve) => setTimeout(resolve, 500)), http: () => '' };",
  );
  const run = spawnCli(t, ['serve', app, '--port', '0', '--model', 'sped']);
  await run.logged(/loading/);
  run.child.kill('SIGHUP');
  t.ok(await run.logged(/reloaded/));
});
