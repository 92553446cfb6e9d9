import t from 'tap';
import { connect, isPending, range, request, sleep, startProbed, underModels, until } from '../support/index.mjs';
import { faultyApp, stick } from './apps/index.mjs';

underModels(t, ['mp'], async (t) => {
  const probed = await startProbed(t, faultyApp, { model: 'mp', workers: 3 });
  const { server, journal } = probed;
  t.beforeEach(() => until(() => server.stats().connections === 0));

  t.test('each connection has a process of its own', async (t) => {
    const clients = await Promise.all(range(3).map(() => connect(t, server)));
    const pids = () => Promise.all(clients.map(async (client) => parseInt((await client.request('/worker')).text)));
    const first = await pids();
    t.equal(new Set([process.pid, ...first]).size, 4);
    t.same(await pids(), first);
    t.same(
      server
        .stats()
        .workers.map(({ pid }) => pid)
        .sort(),
      first.sort(),
    );
  });

  t.test('at the cap, the connection that has been idle longest makes room', async (t) => {
    const clients = [];
    while (clients.length < 3) {
      clients.push(await connect(t, server));
      await clients.at(-1).request('/worker');
    }
    for (const index of [1, 2, 0]) await sleep(120).then(() => clients[index].request('/worker'));
    await sleep(120);
    t.equal((await request(server, '/quick?id=new')).text, 'new');
    t.equal(await clients[1].closed(), '');
    for (const index of [0, 2]) t.equal((await clients[index].request('/quick?id=kept')).text, 'kept');
  });

  t.test('unused preconnects starve nobody', async (t) => {
    await Promise.all(range(6).map(() => connect(t, server)));
    t.equal((await request(server, '/quick?id=real')).text, 'real');
  });

  t.test('a busy connection is never closed for room: the newcomer waits', async (t) => {
    const stuck = [];
    for (const id of ['a', 'b', 'c']) stuck.push(await stick(t, probed, id));
    const newcomer = request(server, '/quick?id=newcomer');
    t.ok(await isPending(newcomer, 200));
    journal.open('a');
    t.equal((await newcomer).text, 'newcomer');
    for (const id of ['b', 'c']) journal.open(id);
    t.same(
      (await Promise.all(stuck.map(({ reply }) => reply))).map(({ text }) => text),
      ['a', 'b', 'c'],
    );
  });

  t.test('more clients than processes are all served, by the same processes', async (t) => {
    const options = { headers: { Connection: 'close' } };
    // Each sends before the next connects, since a silent connection that others wait behind is closed for room.
    const clients = [];
    for (const n of range(30)) {
      clients.push(await connect(t, server));
      await clients[n].send(`/stuck/sync?id=${n}`, options);
    }
    for (const n of range(30)) journal.open(n);
    const replies = await Promise.all(clients.map((client) => client.reply()));
    t.same(
      replies.map(({ text }) => text),
      range(30).map(String),
    );
    t.equal(journal.all('init').length, 3);
  });
});
