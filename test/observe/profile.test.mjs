import fs from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { request, scratch, start, startCli, underModels, until } from '../support/index.mjs';
import { app, stagedApp, startWatched } from './support.mjs';

const profilesIn = (dir) => fs.readdirSync(dir).filter((name) => name.endsWith('.cpuprofile'));
const sampled = (dir, name) =>
  profilesIn(dir).some((file) =>
    JSON.parse(fs.readFileSync(path.join(dir, file), 'utf8')).nodes.some(
      (node) => node.callFrame.functionName === name,
    ),
  );

await underModels(t, ['symped-process', 'seda'], async (t, { model, options }) => {
  const cpuProf = path.join(scratch(t), 'new/folder');
  const { server } = await startWatched(t, stagedApp(t), { ...options, cpuProf });
  await request(server, '/yielding');
  await server.close();
  const stages = model === 'seda' ? ['stage-a__b___-0', 'stage-fatal-0', 'stage-slow-0', 'stage-stuck-0'] : [];
  t.same(
    profilesIn(cpuProf)
      .map((name) => name.split('.')[0])
      .sort(),
    [...stages, 'worker-0', 'worker-1'],
  );
  t.ok(sampled(cpuProf, 'spin'));
});

t.test('a worker that exits leaves its profile, and so does an app given directly', async (t) => {
  const cpuProf = scratch(t);
  const { server } = await startWatched(t, app, { model: 'sped', cpuProf });
  await request(server, '/exit');
  await until(() => server.stats().restarts === 1);
  t.equal(profilesIn(cpuProf).length, 1);

  const own = scratch(t);
  await (await start(t, { http: () => 'ok' }, { cpuProf: own })).close();
  t.ok(sampled(own, '(root)'));
});

t.test('--cpu-prof, and a folder that cannot be made', async (t) => {
  const cwd = scratch(t, { file: '' });
  const run = await startCli(t, ['serve', '--demo', '--model', 'sped', '--port', '0', '--cpu-prof'], { cwd });
  run.child.kill('SIGINT');
  t.hasStrict(await run.exit(), { code: 0, stderr: '' });
  t.equal(profilesIn(cwd).length, 1);
  await t.rejects(start(t, app, { cpuProf: path.join(cwd, 'file') }), {
    code: 'ERR_INVALID_OPTION',
    message: /cpuProf/,
  });
});
