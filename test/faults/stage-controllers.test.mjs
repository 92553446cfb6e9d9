// That the controllers are wired in. How fast they settle is for their unit tests and the benchmarks.
import t from 'tap';
import { madeApp, request, startProbed, traffic, underModels, until } from '../support/index.mjs';
import { stagedApp } from './apps/index.mjs';

const settings = '{ pool: { workers: { min: 1, max: 3 } }, shed: { workers: 1, targetP90Ms: 50 } }';

underModels(t, ['seda', 'seda-process'], async (t, { options }) => {
  const { server, journal } = await startProbed(t, madeApp(t, stagedApp, settings), options);
  const stage = (name) => server.stats().stages[name];

  t.test('a pool grows to max while its queue is long, and retires to min', async (t) => {
    t.equal(stage('pool').workers, 1);
    const load = traffic(t, server, () => '/forward/pool/work?ms=20', { clients: 40 });
    await until(() => new Set(load.results.map(({ text }) => text)).size >= 3, 'three workers to reply');
    await load.advance(100);
    t.equal(stage('pool').workers, 3);
    t.same(
      (await load.stop()).filter(({ status }) => status !== 200),
      [],
    );
    const started = journal.all('init', { stage: 'pool' });
    t.same(started.map(({ workerId, workerCount }) => [workerId, workerCount]).sort(), [
      [0, 3],
      [1, 3],
      [2, 3],
    ]);

    await until(() => stage('pool').workers === 1, 'idle workers to retire', 45_000);
    t.ok(await until(() => journal.all('dispose').length === 2), 'retired workers are disposed');
    t.equal((await request(server, '/forward/pool/quick?id=left')).text, 'left');
    t.equal(server.stats().restarts, 0);
  });

  t.test('targetP90Ms sheds long before the queue is full, and stops when the load does', async (t) => {
    // Forty at 10 ms each would wait 400 ms.
    const load = traffic(t, server, () => '/forward/shed/work?ms=10', { clients: 40 });
    const count = (wanted) => load.results.filter(({ status }) => status === wanted).length;
    await until(() => count(503) > 0, 'a refusal');
    const servedBefore = count(200);
    await until(() => count(200) >= servedBefore + 20, 'service to go on');
    t.equal((await request(server, '/cheap')).text, 'cheap', 'other routes are not shed');
    const results = await load.stop();
    t.equal(count(200) + count(503), results.length);
    t.ok(await until(() => stage('shed').refusals === count(503)), 'refusals are counted');

    let streak = 0;
    await until(async () => {
      streak = (await request(server, '/forward/shed/work?ms=1')).status === 200 ? streak + 1 : 0;
      return streak === 20;
    }, 'twenty requests in a row to be served');
  });
});
