import fs from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { Supervisor } from '../../dist/supervisor/supervisor.js';
import {
  connect,
  Client,
  eachModel,
  isRunning,
  namesOf,
  request,
  scratch,
  startProbed,
  startProbedCli,
  traffic,
  underModels,
  until,
  within,
} from '../support/index.mjs';
import { faultyApp } from './apps/index.mjs';

/** An app whose version stands in a module that it imports, which a reload has to read again too. */
function versioned(t) {
  const dir = scratch(t, {
    'app.mjs': `import { make } from ${JSON.stringify(faultyApp)};
      import version from './version.mjs';
      export default make(version);`,
  });
  // By a rename, or a worker that is still loading could read the file while it is empty.
  const write = (source) => {
    fs.writeFileSync(path.join(dir, 'next'), source);
    fs.renameSync(path.join(dir, 'next'), path.join(dir, 'version.mjs'));
  };
  const release = (version) => write(`export default '${version}';`);
  release('one');
  return { app: path.join(dir, 'app.mjs'), write, release };
}

/** A version that does not finish loading until the gate 'loaded' opens. */
const slowVersion = (
  journal,
) => `import * as probe from ${JSON.stringify(new URL('../support/probe.mjs', import.meta.url))};
  probe.attach({ data: { journal: ${JSON.stringify(journal.dir)} } });
  probe.note('loading');
  await probe.gate('loaded');
  export default 'slow';`;

function busy(t, server) {
  const loads = [true, false].map((keepAlive) => traffic(t, server, () => '/version', { clients: 2, keepAlive }));
  return {
    advance: () => Promise.all(loads.map((load) => load.advance(20))),
    reached: (version) =>
      until(() => loads.every(({ results }) => results.at(-1)?.text === version), `version ${version}`),
    async check(t) {
      const [kept, fresh] = await Promise.all(loads.map((load) => load.stop()));
      t.same(
        kept.filter(({ status }) => status !== 200),
        [],
        'no request failed on a kept connection',
      );
      t.same(
        fresh.filter(({ status }) => status !== 200),
        [],
        'nor on a new one',
      );
    },
  };
}

t.test('reload()', (t) =>
  eachModel(t, async (t, { options, processes }) => {
    const { app, write, release } = versioned(t);
    const { server, journal } = await startProbed(t, app, options);
    const served = async () => [(await request(server, '/version')).text, (await request(server, '/fixed')).text];
    const load = busy(t, server);
    await load.advance();

    const held = request(server, '/held?id=held');
    await journal.seen('ran', { id: 'held' });
    release('two');
    await server.reload();
    t.same(await served(), ['two', 'fixed two'], 'once it resolves, new work gets the new code');
    journal.open('held');
    t.equal((await held).text, 'one', 'the old code finishes its own');
    await load.reached('two');
    const old = () => journal.all('init', { version: 'one' });
    t.ok(
      await until(() => old().every(({ worker }) => journal.all('dispose', { worker }).length === 1)),
      'and is disposed',
    );
    if (processes) t.ok(await until(() => !old().some(({ pid }) => isRunning(pid))), 'its processes end');

    write("throw new Error('a bad release'); export default '';");
    await t.rejects(server.reload(), { message: 'a bad release' });
    await load.advance();
    t.same(await served(), ['two', 'fixed two'], 'code that fails to load changes nothing');

    release('three');
    await Promise.all([server.reload(), server.reload()]);
    t.same(await served(), ['three', 'fixed three'], 'two reloads at once');
    await load.reached('three');
    await load.check(t);
    // A process that mp starts on demand may have loaded the bad release.
    if (options.model !== 'mp') t.equal(server.stats().restarts, 0);

    await server.close();
    await t.rejects(server.reload(), { code: 'ERR_SERVER_CLOSED' });
  }),
);

// Under mp a process has one connection, so no other can wait for it.
t.test('a worker that is stuck during a reload takes no new work afterwards', (t) =>
  underModels(
    t,
    namesOf(({ model }) => model !== 'mp'),
    async (t, { options }) => {
      const { app, release } = versioned(t);
      const { server, journal } = await startProbed(t, app, { ...options, workers: 1, timeouts: { stallMs: 0 } });
      const client = await connect(t, server);
      t.equal((await client.request('/version')).text, 'one');
      const stuck = request(server, '/stuck/sync?id=stuck');
      await journal.seen('stuck', { id: 'stuck' });
      release('two');
      await server.reload();
      await client.write('GET /version HTTP/1.1\r\nHost: x\r\n\r\n');
      journal.open('stuck');
      t.same([(await stuck).text, (await client.reply()).text], ['stuck', 'two']);
    },
  ),
);

t.test('an idle connection keeps its timeout through a reload', (t) =>
  eachModel(t, async (t, { options }) => {
    // Where it can, the time for a head starts only with its first bytes, so that a slow client gets no 408.
    const socket = process.platform === 'linux' ? { deferAcceptMs: 30_000 } : {};
    const { server, journal } = await startProbed(t, faultyApp, { ...options, socket, timeouts: { headMs: 300 } });
    const client = await connect(t, server);
    const { text: worker } = await client.request('/worker');
    await server.reload();
    await journal.seen('dispose', { worker });
    // This one is younger, so by its 408 the other would have had one.
    const younger = await connect(t, server);
    await younger.write('GET');
    t.equal((await younger.reply()).status, 408);
    t.equal((await client.request('/version')).status, 200);
  }),
);

t.test('SIGHUP', (t) =>
  eachModel(t, async (t, { options }) => {
    const { app, write, release } = versioned(t);
    const { server } = await startProbedCli(t, app, options);
    const load = busy(t, server);
    await load.advance();
    write('export default {;');
    server.child.kill('SIGHUP');
    t.ok(await server.logged(/SyntaxError/), 'a failure is reported');
    await load.advance();
    release('two');
    server.child.kill('SIGHUP');
    await load.reached('two');
    await load.check(t);
    t.notOk(server.done);
  }),
);

t.test('close() frees the port while workers are loading', (t) =>
  eachModel(t, async (t, { options }) => {
    const { app, write } = versioned(t);
    const { server, journal } = await startProbed(t, app, options);
    write(slowVersion(journal));
    const reloaded = t.rejects(server.reload(), { code: 'ERR_SERVER_CLOSED' });
    await journal.seen('loading');
    const closed = server.close({ graceMs: 60_000 });
    const refuses = () =>
      Client.connect(server).then(
        (client) => client.destroy(),
        ({ code }) => code === 'ECONNREFUSED',
      );
    await t.resolves(until(refuses));
    journal.open('loaded');
    await Promise.all([reloaded, closed]);
  }),
);

t.test('a reload that never finishes loading gives way to the next', (t) =>
  eachModel(t, async (t, { options }) => {
    const { app, write, release } = versioned(t);
    const { server, journal } = await startProbed(t, app, { ...options, timeouts: { graceMs: 100 } });
    write(slowVersion(journal));
    const stuck = server.reload();
    await journal.seen('loading');
    release('two');
    await within(Promise.all([stuck, server.reload()]), 'both reloads');
    t.equal((await request(server, '/version')).text, 'two');
  }),
);

t.test('a reload that has given way ends as the next does, and not as one after that', async (t) => {
  const starts = [(patience) => patience(), async () => {}, () => Promise.reject(new Error('the third'))];
  const start = (_code, patience) => starts.shift()(patience);
  const supervisor = new Supervisor({ isStopping: () => false, servingCode() {}, codeOnDisk() {}, start }, 0);
  const outcomes = [1, 2, 3].map(() => supervisor.reload().then(() => 'done', String));
  t.same(await within(Promise.all(outcomes), 'the reloads'), ['done', 'done', 'Error: the third']);
});

t.test('a SIGHUP that has given way says so, and leaves the outcome to the next', async (t) => {
  const { app, write, release } = versioned(t);
  const { server, journal } = await startProbedCli(t, app, { timeouts: { graceMs: 100 } });
  write(slowVersion(journal));
  server.child.kill('SIGHUP');
  await journal.seen('loading');
  release('two');
  server.child.kill('SIGHUP');
  await server.logged(/reloaded/);
  t.equal((await request(server, '/version')).text, 'two');
  t.same(server.stderr.match(/gives way|reloaded/g), ['gives way', 'reloaded']);
});
