// Workers that cannot start, for a while.
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { connect, eachModel, outcome, range, request, scratch, startProbedCli } from '../support/index.mjs';
import { namesOf, runCli, underModels, until } from '../support/index.mjs';
import { plainApp } from './apps/index.mjs';

t.jobs = 3;

/** Returns a function that gets a page of the admin port, on a connection that is open already. */
async function adminOf(t, server) {
  const [, url] = await server.logged(/admin on (\S+)/);
  const client = await connect(t, { url });
  await client.request('/healthz');
  return async (page) => (await client.request(page)).text;
}

t.test('workers that die while the server is out of descriptors come back', (t) =>
  underModels(
    t,
    namesOf(({ asymmetric }) => asymmetric),
    async (t, { options }) => {
      const settings = { ...options, workers: 1, admin: { port: 0 } };
      const { server } = await startProbedCli(t, fileURLToPath(plainApp), settings, { descriptors: 64 });
      const page = await adminOf(t, server);
      for (let round = 0; round < 2; round++) {
        const early = await connect(t, server);
        await early.request('/worker');
        const crowd = await Promise.all(range(100).map(() => connect(t, server)));
        await server.logged(/EMFILE/);
        const { restarts } = JSON.parse(await page('/stats'));
        await outcome(early.request('/crash'));
        await until(async () => JSON.parse(await page('/stats')).restarts > restarts, 'the crash');
        // Longer than five failed starts take, after which a crash loop would end the server.
        const end = performance.now() + 2500;
        await until(async () => (await page('/readyz')) && performance.now() > end);
        for (const client of [early, ...crowd]) client.destroy();
        await until(async () => (await page('/readyz')) === 'ready\n', 'the worker to come back');
        t.equal((await request(server, '/worker')).status, 200);
      }
    },
  ),
);

t.test('a worker dies while what it needs to start is away', (t) =>
  underModels(
    t,
    namesOf(({ model }) => model !== 'sped'),
    async (t, { options }) => {
      const source = `import fs from 'node:fs';
        export { default } from ${JSON.stringify(plainApp)};
        fs.appendFileSync(new URL('tries', import.meta.url), '.');
        if (fs.existsSync(new URL('away', import.meta.url))) throw new Error('no database');`;
      const dir = scratch(t, { 'app.mjs': source });
      const [app, tries, away] = ['app.mjs', 'tries', 'away'].map((name) => path.join(dir, name));
      const { server } = await startProbedCli(t, app, { ...options, workers: 2, admin: { port: 0 } });
      const [, url] = await server.logged(/admin on (\S+)/);
      const page = async (target) => (await request({ url }, target)).text;
      fs.writeFileSync(away, '');
      server.child.kill('SIGHUP');
      await server.logged(/the reload failed/);
      const before = fs.statSync(tries).size;
      await outcome(request(server, '/crash'));
      await until(() => fs.statSync(tries).size >= before + 5, 'several tries');
      t.equal(server.stderr.match(/cannot start.*no database/g)?.length, 1, 'it says so once');
      t.equal(server.stderr.match(/Error: no database/g).length, 2);
      t.equal(await page('/readyz'), 'degraded: 1 worker cannot start\n');
      t.match(await page('/metrics'), /^pentaloop_workers_failing 1$/m);
      for (let n = 0; n < 12; n++) t.equal((await request(server, '/worker')).status, 200);

      fs.rmSync(away);
      t.ok(await until(async () => (await page('/readyz')) === 'ready\n'), 'it comes back when that does');
    },
  ),
);

t.test('SIGHUP follows the link that PWD names', (t) =>
  eachModel(t, async (t, { options }) => {
    const source = (name) => `import fs from 'node:fs';
      import plain from ${JSON.stringify(plainApp)};
      const data = fs.readFileSync('data', 'utf8');
      export default { routes: { ...plain.routes, '/': () => '${name} ' + data } };`;
    const files = ['one', 'two'].flatMap((name) => [
      [`${name}/app.mjs`, source(name)],
      [`${name}/data`, name],
    ]);
    const dir = scratch(t, { ...Object.fromEntries(files), 'bad/app.mjs': 'export default {;' });
    const current = path.join(dir, 'current');
    const point = (name) => {
      fs.symlinkSync(name, `${current}.new`);
      fs.renameSync(`${current}.new`, current);
    };
    point('one');
    const spawnOptions = { cwd: current, env: { PWD: current } };
    const { server } = await startProbedCli(t, 'app.mjs', { ...options, workers: 1 }, spawnOptions);
    t.equal((await request(server, '/')).text, 'one one');

    point('two');
    server.child.kill('SIGHUP');
    await server.logged(/reloaded/);
    t.equal((await request(server, '/')).text, 'two two');

    point('bad');
    server.child.kill('SIGHUP');
    await server.logged(/the reload failed/);
    await outcome(request(server, '/crash'));
    await server.logged(/being replaced/);
    t.equal((await request(server, '/')).text, 'two two', 'a replacement runs the release that serves');

    if (options.model !== 'sped') return;
    t.match(await runCli(t, ['restart', String(server.child.pid)]), { code: 1, stderr: /the restart failed/ });
    t.equal((await request(server, '/')).text, 'two two', 'after a failed restart, the old code is in its own folder');
  }),
);
