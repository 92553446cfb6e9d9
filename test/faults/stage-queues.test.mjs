import fs from 'node:fs';
import t from 'tap';
import { connect, madeApp, outcome, range, request, startProbed, startProbedCli } from '../support/index.mjs';
import { sleep, underModels, until } from '../support/index.mjs';
import { scatter, stagedApp } from './apps/index.mjs';

const small = '{ a: { workers: 1, queue: 4 }, b: { workers: 1, queue: 4 } }';

/** Waits until the job `id` runs in the stage `a`. The depth counts it until the loop notices, which is later. */
async function begun(server, journal, id) {
  await journal.seen('ran', { id });
  await until(() => server.stats().stages.a.depth === 0);
}

underModels(t, ['seda', 'seda-process'], async (t, { options }) => {
  const { server, journal } = await startProbed(t, madeApp(t, stagedApp, small), options);
  const stage = (name) => server.stats().stages[name];
  t.beforeEach(() => until(() => server.stats().connections === 0));

  async function occupy(t, id) {
    const { done } = await scatter(t, server, [`/forward/a/block?id=${id}`]);
    t.teardown(() => journal.open(id));
    await begun(server, journal, id);
    return () => {
      journal.open(id);
      return done;
    };
  }

  t.test('each stage has workers of its own', async (t) => {
    t.same(Object.keys(server.stats().stages).sort(), ['a', 'b']);
    for (const name of ['a', 'b']) {
      t.hasStrict(stage(name), { depth: 0, workers: 1, completed: 0, refusals: 0 });
      t.hasStrict(journal.all('init', { stage: name }), [{ workerId: 0, workerCount: 1 }]);
    }
    t.same(
      server
        .stats()
        .workers.map((worker) => worker.stage)
        .sort(),
      ['a', 'b', undefined, undefined],
    );
  });

  t.test('a full stage refuses, and the others go on', async (t) => {
    const release = await occupy(t, 'full');
    const { replies, done } = await scatter(
      t,
      server,
      range(10).map((n) => `/forward/a/work?ms=5&id=full${n}`),
    );
    // The loop sends replies before it updates the depth.
    await until(() => replies.length >= 6 && stage('a').depth >= 4, 'the refusals, and a full queue');
    t.hasStrict(stage('a'), { depth: 4, refusals: 6 });
    for (const { status, headers } of replies)
      t.match({ status, headers }, { status: 503, headers: { 'retry-after': /^\d+$/ } });
    t.equal((await request(server, '/catch/a/quick?id=x')).text, 'ERR_STAGE_OVERLOADED');
    t.equal((await request(server, '/call/a/quick?id=x')).status, 503);
    t.equal((await request(server, '/forward/b/quick?id=other')).text, 'other');
    t.equal((await request(server, '/cheap')).text, 'cheap');

    await release();
    t.equal((await done).filter(({ status }) => status === 200).length, 4);
    t.equal(journal.all('ran').filter(({ id }) => /^(full\d|x)$/.test(id)).length, 4, 'the refused never ran');
    await until(() => stage('a').completed === 5 && stage('a').depth === 0);
    t.hasStrict(stage('a'), { depth: 0, refusals: 8 });
    t.equal(server.stats().refusals, 8);
    for (const key of ['waitMs', 'serviceMs', 'batch']) t.ok(stage('a')[key] > 0, key);
  });

  t.test('work whose client has gone is dropped', async (t) => {
    const release = await occupy(t, 'gone');
    const { clients } = await scatter(t, server, ['/forward/a/quick?id=dropped', '/call/a/quick?id=dropped']);
    await until(() => stage('a').depth === 2);
    for (const client of clients) client.reset();
    await until(() => server.stats().connections === 1 && stage('a').depth === 0);
    await release();
    t.equal((await request(server, '/forward/a/quick?id=later')).text, 'later');
    t.same(journal.all('ran', { id: 'dropped' }), []);
  });

  t.test('cycles through full stages cannot deadlock', async (t) => {
    for (const target of ['/forward/a/bounce?other=b&left=20', '/forward/a/recurse?left=10']) {
      const { done } = await scatter(
        t,
        server,
        range(40).map((n) => `${target}&id=${n}`),
      );
      t.same(
        (await done).filter(({ status, text }, n) => status !== 503 && text !== `${n}`).map(({ raw }) => raw),
        [],
      );
      t.equal((await request(server, `${target}&id=alone`)).text, 'alone');
    }
    t.ok(await until(() => stage('a').depth + stage('b').depth === 0));
  });

  t.test("a stage's worker is replaced", async (t) => {
    const restarts = [];
    server.on('restart', (event) => restarts.push(event));
    t.equal((await request(server, '/catch/a/die')).text, 'ERR_WORKER_DIED');
    t.match(String(await outcome(request(server, '/forward/b/die'))), /^(5\d\d|closed)$/);
    for (const name of ['a', 'b']) t.equal((await request(server, `/forward/${name}/quick?id=again`)).text, 'again');
    t.same(
      restarts.map(({ stage, workerId }) => [stage, workerId]),
      [
        ['a', 0],
        ['b', 0],
      ],
    );
  });

  t.test('work in a stage is finished by a reload, and by a close', async (t) => {
    const releaseOld = await occupy(t, 'old');
    await server.reload();
    t.equal((await releaseOld())[0].text, 'old');
    const releaseLast = await occupy(t, 'last');
    const { done } = await scatter(t, server, ['/call/a/bounce?other=b&left=3&id=queued']);
    await until(() => stage('a').depth === 1);
    const closing = server.close();
    t.equal((await releaseLast())[0].text, 'last');
    t.equal((await done)[0].text, 'queued');
    await closing;
  });
});

t.test('a full stage answers TCP with busy, or closes', (t) =>
  underModels(t, ['seda', 'seda-process'], async (t, { options }) => {
    for (const [tcp, expected] of [
      ["{ busy: 'busy' }", 'busy'],
      ['{}', ''],
    ]) {
      const app = madeApp(t, stagedApp, `{ a: { workers: 1, queue: 1 } }, ${tcp}`);
      const { server, journal } = await startProbed(t, app, options);
      const [first, second, third] = await Promise.all(range(3).map(() => connect(t, server)));
      const order = (client, id) =>
        client.write(`${JSON.stringify({ stage: 'a', action: 'block', gate: 'go', id })}\n`);
      t.teardown(() => journal.open('go'));
      order(first, 'first');
      await begun(server, journal, 'first');
      order(second, 'second');
      await until(() => server.stats().stages.a.depth === 1);
      order(third, 'third');
      t.equal(await (expected ? third.line() : third.closed()), expected);
      journal.open('go');
      t.same([await first.line(), await second.line()], ['first', 'second']);
    }
  }),
);

t.test('a stage that asks for workers and runs in place is mentioned once', (t) =>
  underModels(t, ['symped', 'amped', 'mp', 'seda'], async (t, { model, options }) => {
    const app = madeApp(t, stagedApp, '{ resize: { workers: 2 }, modest: {} }');
    const { server } = await startProbedCli(t, app, options);
    t.equal((await request(server, '/forward/resize/quick?id=done')).text, 'done');
    server.child.kill('SIGTERM');
    const { stderr } = await server.exit();
    t.equal(stderr.split('\n').filter((line) => line.includes('resize')).length, model === 'seda' ? 0 : 1);
    t.notMatch(stderr, 'modest');
  }),
);

/** Reloads with code that lacks the stage `a`, while one request runs there and one for `target` waits. */
async function dropBusyStage(t, options, target) {
  const app = madeApp(t, stagedApp, small);
  const { server, journal } = await startProbed(t, app, options);
  const { done: running } = await scatter(t, server, ['/forward/a/block?id=running']);
  await begun(server, journal, 'running');
  const { done: queued } = await scatter(t, server, [target]);
  await until(() => server.stats().stages.a.depth === 1);
  fs.copyFileSync(madeApp(t, stagedApp, '{ c: { workers: 1 } }'), app);
  await server.reload();
  return { journal, running, queued };
}

t.test('stages that a reload drops finish their work first', (t) =>
  underModels(t, ['seda', 'seda-process'], async (t, { options }) => {
    const { journal, running, queued } = await dropBusyStage(t, options, '/forward/a/bounce?other=b&left=3&id=queued');
    await until(() => journal.all('dispose').length >= options.workers);
    await sleep(100);
    journal.open('running');
    t.same([(await running)[0].text, (await queued)[0].text], ['running', 'queued']);
    t.ok(await until(() => journal.all('dispose').length === options.workers + 2), 'and then they end');
  }),
);

t.test('what a dropped stage has not begun by the end of the grace is refused', (t) =>
  underModels(t, ['seda', 'seda-process'], async (t, { options }) => {
    const hurried = { ...options, timeouts: { graceMs: 100 } };
    const { running, queued } = await dropBusyStage(t, hurried, '/forward/a/block?id=queued');
    t.same([(await running)[0].status, (await queued)[0].status], [500, 503]);
  }),
);
