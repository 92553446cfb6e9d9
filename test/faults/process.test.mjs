// What shows only from outside the server's process.
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { Client, connect, eachModel, isRunning, outcome, range, request, sleep } from '../support/index.mjs';
import { namesOf, startProbedCli, underModels, until } from '../support/index.mjs';
import { faultyApp, stick } from './apps/index.mjs';
import { usageOf } from '../../bench/harness/usage.mjs';

const app = fileURLToPath(faultyApp);

t.test('errors go to standard error, and the process lives', (t) =>
  eachModel(t, async (t, { options }) => {
    const { server } = await startProbedCli(t, app, options);
    t.equal((await request(server, '/throw')).status, 500);
    t.ok(await server.logged(/a deliberate crash\n\s+at .*faulty\.mjs:\d+/), "a handler's stack");
    server.stderr = '';
    await outcome(request(server, '/die/throw'));
    t.ok(await server.logged(/a deliberate crash/), "a worker's last error");
    t.equal((await request(server, '/quick?id=alive')).text, 'alive');
    t.equal(server.stdout.split('\n').length, 2, 'standard output has the ready line alone');
  }),
);

t.test('children exit when the master is killed, busy or not', (t) =>
  underModels(
    t,
    namesOf(({ processes }) => processes),
    async (t, { options }) => {
      const probed = await startProbedCli(t, app, options);
      const { server, journal } = probed;
      await (await connect(t, server)).request('/worker');
      await stick(t, probed, 'stuck');
      const pids = journal.all('init').map(({ pid }) => pid);
      t.ok(pids.length >= (options.model === 'sped' ? 1 : 2) && pids.every(isRunning));
      server.child.kill('SIGKILL');
      await t.resolves(until(() => !pids.some(isRunning), 'the children to exit'));
      // A process shows as ended once its main thread has, but keeps its files until its last thread has too.
      await server.exit();
      await t.rejects(Client.connect(server), { code: 'ECONNREFUSED' });
    },
  ),
);

// A worker process has descriptors of its own, and mp takes only as many connections as it has processes.
t.test('64 descriptors and 200 clients', (t) =>
  underModels(
    t,
    namesOf(({ model }) => model !== 'mp' && model !== 'auto'),
    async (t, { options }) => {
      const { server } = await startProbedCli(t, app, options, { descriptors: 64 });
      const early = await connect(t, server);
      await early.request('/fixed');
      const clients = await Promise.all(range(200).map(() => connect(t, server)));
      for (const client of clients) client.send('/fixed');
      await server.logged(/EMFILE/);
      t.equal((await early.request('/fixed')).status, 200, 'open connections are still served');

      if (process.platform === 'linux') {
        const before = usageOf(server.child.pid).runMs;
        await sleep(600);
        const usedMs = usageOf(server.child.pid).runMs - before;
        t.ok(usedMs < 150, `no spinning: ${usedMs} ms of CPU`);
      }

      const statuses = await Promise.all(
        clients.map((client) => outcome(client.reply()).finally(() => client.destroy())),
      );
      t.same(
        statuses.filter((status) => ![200, 503, 'closed'].includes(status)),
        [],
        'nobody is left waiting',
      );
      t.equal((await request(server, '/version')).text, 'one', 'it recovers');
      const reports = server.stderr.split('\n').filter((line) => line.includes('EMFILE'));
      t.ok(reports.length <= (options.workers ?? 1), `one report a loop at most: ${reports.length}`);
    },
  ),
);
