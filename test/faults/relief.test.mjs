// A new connection does not wait for a worker that is gone or stuck while another could serve it.
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { connect, outcome, range, request, scratch, startProbed, underModels, until } from '../support/index.mjs';
import { startProbedCli } from '../support/index.mjs';
import { faultyApp, scatter, stick } from './apps/index.mjs';

t.jobs = 2;

/** The kernel gives a loop none of 24 connections once in 16 million runs. */
const workersOf = async (t, server) => {
  const { done } = await scatter(t, server, Array(24).fill('/worker'));
  return new Set((await done).map(({ text }) => text));
};
const readiness = async ({ adminUrl }) => {
  const { status, text } = await request({ url: adminUrl }, '/readyz');
  return `${status} ${text.trim()}`;
};

const ways = {
  listeners: () => ({}),
  acceptor: () => ({ accept: 'acceptor' }),
  'a Unix socket': (t) => ({ path: path.join(scratch(t), 'socket') }),
};

for (const [name, more] of Object.entries(ways)) {
  t.test(`a worker that cannot come back, with ${name}`, (t) =>
    underModels(t, ['symped', 'symped-process'], async (t, { options }) => {
      const { server, journal } = await startProbed(t, faultyApp, { ...options, ...more(t), admin: { port: 0 } });
      await until(async () => (await workersOf(t, server)).size === 2, 'both workers to serve');
      journal.open('poison');
      await outcome(request(server, '/die/exit'));
      await until(() => server.stats().restarts > 1, 'a replacement to fail');
      t.equal((await workersOf(t, server)).size, 1, 'the other takes every connection');
      t.equal(await readiness(server), '200 degraded: 1 worker cannot start');
    }),
  );

  t.test(`a worker that is stuck, with ${name}`, (t) =>
    underModels(t, ['symped', 'symped-process'], async (t, { options }) => {
      const probed = await startProbed(t, faultyApp, { ...options, ...more(t), timeouts: { stallMs: 0 } });
      for (const how of ['sync', 'timer']) {
        const { worker } = await stick(t, probed, how, how);
        t.notOk((await workersOf(t, probed.server)).has(worker), `${how}: the other takes every connection`);
        probed.journal.open(how);
        t.ok(await until(async () => (await workersOf(t, probed.server)).has(worker)), 'until it moves again');
      }
    }),
  );

  t.test(`while all are stuck, with ${name}, connections go to the first that is free`, (t) =>
    underModels(t, ['symped'], async (t, { options }) => {
      const probed = await startProbed(t, faultyApp, { ...options, ...more(t), timeouts: { stallMs: 0 } });
      await stick(t, probed, 'first');
      const second = await stick(t, probed, 'second');
      const { done } = await scatter(t, probed.server, Array(100).fill('/worker'));
      probed.journal.open('second');
      t.same(new Set((await done).map(({ text }) => text)), new Set([second.worker]));
    }),
  );
}

t.test('mp passes over a process that is stuck between two connections', (t) =>
  underModels(t, ['mp'], async (t) => {
    const { server, journal } = await startProbed(t, faultyApp, { model: 'mp', workers: 2 });
    await request(server, '/stuck/after-gate?id=late');
    await until(() => server.stats().connections === 0);
    journal.open('begin-late');
    const { worker } = await journal.seen('stuck');
    t.teardown(() => journal.open('late'));
    t.not((await request(server, '/worker')).text, worker);
  }),
);

t.test('mp says that it has all the connections that it allows', (t) =>
  underModels(t, ['mp'], async (t) => {
    const options = { model: 'mp', workers: 1, admin: { port: 0 } };
    const probed = await startProbedCli(t, fileURLToPath(faultyApp), options);
    const { server, journal } = probed;
    const [, url] = await server.logged(/admin on (\S+)/);
    const waited = async () =>
      Number(/^pentaloop_connections_waited_total (\d+)/m.exec((await request({ url }, '/metrics')).text)?.[1]);
    await stick(t, probed, 'only');
    t.equal(await waited(), 0);
    const clients = await Promise.all(range(3).map(() => connect(t, server)));
    t.ok(await until(async () => (await waited()) === 3));
    await server.logged(/have to wait/);
    t.equal(server.stderr.match(/new connections have to wait: .*workers/g).length, 1);
    journal.open('only');
    clients.forEach((client) => client.destroy());
  }),
);
