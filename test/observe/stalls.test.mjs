import { spawn } from 'node:child_process';
import { once } from 'node:events';
import t from 'tap';
import { eachModel, outcome, request, sleep, startProbedCli, underModels, until } from '../support/index.mjs';
import { app, heldFile, lineOf, slowFile, stagedApp, startWatched } from './support.mjs';

await eachModel(t, async (t, { model, options }) => {
  const { server, stalls, stallOf, log } = await startWatched(t, app, { ...options, data: { slowEnds: true } });

  const child = spawn('sleep', ['60']);
  t.teardown(() => void child.kill());
  const exit = once(child, 'exit');
  await request(server, `/signal?pid=${child.pid}`);
  t.same(await exit, [null, 'SIGUSR2'], 'a handler sends a signal');
  const [files] = await Promise.all([request(server, `/files?file=${slowFile(t)}`), request(server, '/yielding')]);
  t.equal(files.text, 'writtenslow', 'a handler uses fs/promises');
  t.same([stalls, log().match(/stalled/)], [[], null], 'neither stalls, nor does init, sleep, or work that yields');

  if (model === 'mp') {
    await request(server, `/exec?file=${slowFile(t)}`);
  } else {
    const { file, release } = heldFile(t);
    const stall = await stallOf(`/exec?secret&file=${file}`, release);
    t.hasStrict(stall, { ended: true, stage: undefined, route: 'GET /exec' });
    t.ok(stall.ms >= 100, `${stall.ms} ms`);
    t.match(stall, {
      location: lineOf('exec'),
      stack: 'at execSync (node:',
      advice: /^execSync.*run\(\).*process.kill/,
    });
    t.match(log(), `stalled for ${stall.ms} ms in GET /exec, at ${stall.location}\n${stall.stack}\n  ${stall.advice}`);
    t.equal(server.stats().stalls, stalls.filter(({ ended }) => ended).length);
    t.ok(server.stats().workers.find(({ workerId }) => workerId === stall.workerId).stalls > 0);
  }
  const before = model === 'mp' ? 0 : stalls.length;
  await server.close();
  t.equal(stalls.length, before, 'dispose may block, and so may a handler under mp');
});

await underModels(t, ['seda', 'seda-process'], async (t, { options }) => {
  const { server, stalls, stallOf } = await startWatched(t, stagedApp(t), options);
  for (const target of ['/forward?stage=slow', '/call']) {
    t.match(await stallOf(target), { stage: 'slow', route: `GET ${target.split('?')[0]}`, location: lineOf('hold') });
  }
  t.equal(server.stats().stages.slow.stalls, stalls.filter(({ ended }) => ended).length);
});

t.test('a stall that goes on is reported while it lasts, and counted once', async (t) => {
  const { server, journal, stalls, log } = await startWatched(t, app, { model: 'sped' });
  const reply = request(server, '/stuck');
  t.match(await until(() => stalls[0]), { ended: false, route: 'GET /stuck', stack: lineOf('stuck') });
  t.match(log(), /worker 0 has been stalled for \d+ ms/);
  journal.open('stuck');
  await reply;
  t.match(await until(() => stalls[1]), { ended: true, stack: lineOf('stuck') });
  t.equal(server.stats().stalls, 1);
});

t.test('a worker that is ended for overrunning says where it was', async (t) => {
  // It is ended long after the threshold, and before twice that, when a stall that goes on is reported anyway.
  const timeouts = { stallMs: 3000, handlerMs: 5500 };
  const { server, stalls } = await startWatched(t, app, { model: 'sped', timeouts });
  await outcome(request(server, '/hold?ms=60000'));
  t.match(await until(() => stalls[0]), { ended: false, stack: lineOf('nap') });
});

t.test('a short stall is reported when it ends', async (t) => {
  const { server, stalls } = await startWatched(t, app, { model: 'symped', workers: 1, isolation: 'thread' });
  const { file, opened, release } = heldFile(t);
  const reply = request(server, `/read?file=${file}`);
  await opened;
  // The timer of a thread's watcher runs on this thread too, so it gets as many turns as this one.
  for (let turn = 0; turn < 10; turn++) await sleep(50);
  release();
  await reply;
  t.match(await until(() => stalls[0]), { ended: true, route: 'GET /read', location: lineOf('read') });
  t.equal(server.stats().stalls, 1);
});

/** Stalls are reported in order. So once a later one has been, none is still to come of what went before. */
async function checkNoStallYet(t, { server, stalls, stallOf }) {
  await stallOf('/people/last');
  t.same(new Set(stalls.map(({ route }) => route)), new Set(['GET /people/:name']));
  t.equal(server.stats().stalls, 1);
}

t.test('handlers that are slow, but each below the threshold, are no stall', async (t) => {
  const watched = await startWatched(t, app, { model: 'sped', timeouts: { stallMs: 2000 } });
  await Promise.all(Array.from({ length: 12 }, () => request(watched.server, '/hold?ms=300')));
  await checkNoStallYet(t, watched);
});

t.test('a threshold of 0 turns reports off', async (t) => {
  const { server, journal, stalls, log } = await startWatched(t, app, {
    model: 'sped',
    admin: { port: 0 },
    timeouts: { stallMs: 0 },
  });
  const reply = request(server, '/stuck');
  // That takes longer than the report of a stall that goes on.
  await until(async () => (await request({ url: server.adminUrl }, '/readyz')).text === 'stuck\n');
  journal.open('stuck');
  await reply;
  await server.close();
  t.same([server.stats().stalls, stalls, log()], [0, [], '']);
});

t.test('the threshold', async (t) => {
  const { stallOf } = await startWatched(t, app, { model: 'sped', timeouts: { stallMs: 20 } });
  t.match(await stallOf('/hold'), { route: 'GET /hold' });
  await t.rejects(startWatched(t, app, { timeouts: { stallMs: 1 } }), {
    code: 'ERR_INVALID_OPTION',
    message: /stallMs/,
  });
});

t.test('a process that was suspended has not stalled', async (t) => {
  const { server, journal } = await startProbedCli(t, app, { model: 'sped' }, { detached: true });
  const reply = request(server, '/yielding');
  await journal.seen('yields');
  // To the group, which has the worker's process too.
  process.kill(-server.child.pid, 'SIGSTOP');
  await sleep(300);
  process.kill(-server.child.pid, 'SIGCONT');
  await reply;
  request(server, '/stuck').catch(() => {});
  await server.logged(/has been stalled .* in GET \/stuck/);
  t.equal(server.stderr.match(/stalled for/g).length, 1, 'a later stall is the first that is reported');
  journal.open('stuck');
});
