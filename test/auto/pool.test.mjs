import t from 'tap';
import { serve } from 'pentaloop';
import { concat, connect, encodeRequest, range, request, total, until } from '../support/index.mjs';
import { routesApp, startAuto } from './support.mjs';

const pins = { offload: ['/sync', 'GET /reports/*'], inline: ['GET /cheap', 'GET /reports/live', 'GET /waiting'] };

for (const model of ['auto', 'symped', 'sped']) {
  t.test(`under ${model}, offload and inline decide`, async (t) => {
    const { ask, journal, server, statsOf, moves } = await startAuto(t, { model, ...pins });
    const held = ask('/sync?until=free&id=held');
    await journal.seen('ran', { id: 'held' });
    for (let count = 0; count < 4; count++) t.equal(await ask('/cheap?ms=10'), 'loop');
    journal.open('free');
    t.equal(await held, 'pool');
    for (let count = 0; count < 60; count++) await ask('/reports/old');
    t.equal(await ask('/reports/old'), 'pool');
    t.equal(await ask('/reports/live'), 'loop', 'the narrower pattern holds');
    t.equal(await ask('/after'), model === 'auto' ? 'pool' : 'loop', 'only auto has a trial');
    t.match(statsOf('GET /reports/:name'), { place: 'pool', requests: 61 });
    t.match(statsOf('GET /reports/live'), { place: 'loop', requests: 1 });
    t.same(moves, []);
    await until(() => total(server.stats().workers, 'requests') === server.stats().requests);
  });
}

t.test('options that cannot hold are refused', async (t) => {
  for (const [options, message] of [
    [{ offload: 'GET /a' }, /offload must be a list of routes/],
    [{ inline: ['get /a'] }, /inline must be a list of routes/],
    [{ offload: ['/a/*/b'] }, /offload must be a list of routes/],
    [{ offload: ['/a/:x'], inline: ['/a/:y'] }, /match the same requests/],
    [{ model: 'amped', offload: ['/a'] }, /not for amped/],
    [{ model: 'sped', app: { http: () => '' }, offload: ['/a'] }, /a module's path/],
  ]) {
    await t.rejects(serve({ app: routesApp, model: 'auto', port: 0, ...options }), {
      code: 'ERR_INVALID_OPTION',
      message,
    });
  }
});

t.test('a full pool refuses heavy requests only', async (t) => {
  const { ask, journal, server } = await startAuto(t, { ...pins, limits: { queue: 1 } });
  const heavy = range(6).map((n) => request(server, `/sync?until=free&id=${n}`));
  t.equal((await Promise.race(heavy)).status, 503);
  t.equal(await ask('/cheap'), 'loop');
  t.equal(await ask('/after'), 'pool', 'a route on trial has a worker of its own');
  journal.open('free');
  const served = (await Promise.all(heavy)).filter(({ status }) => status === 200);
  t.equal(served.length, journal.all('ran').length);
});

t.test('requests on trial do not stay behind a new heavy route', async (t) => {
  const { journal, server } = await startAuto(t, { workers: 2 });
  const clients = await Promise.all(range(5).map(() => connect(t, server)));
  await Promise.all(clients.map((client, n) => client.send(n === 0 ? '/sync?until=free' : '/cheap')));
  for (const client of clients.slice(1)) t.equal((await client.reply()).text, 'pool');
  journal.open('free');
  t.equal((await clients[0].reply()).text, 'pool');
});

t.test('pipelined requests keep their order across places', async (t) => {
  const { journal, server } = await startAuto(t, pins);
  const client = await connect(t, server);
  const targets = ['/waiting?after=first', '/sync?until=second&id=a', '/cheap?id=b', '/fixed', '/sync?id=c', '/cheap'];
  await client.write(concat(...targets.map((target) => encodeRequest(target))));
  await journal.seen('ran', { id: 'b' });
  t.equal(client.unreadBytes, 0);
  journal.open('second');
  await journal.seen('ran', { id: 'c' });
  journal.open('first');
  for (const text of ['loop', 'pool', 'loop', 'fixed', 'pool', 'loop']) t.equal((await client.reply()).text, text);

  await client.write(concat(encodeRequest('/sync?until=third&id=d', { method: 'POST' }), encodeRequest('/cheap?id=e')));
  await journal.seen('ran', { id: 'd' });
  await request(server, '/cheap');
  t.same(journal.all('ran', { id: 'e' }), [], 'nothing runs beside an unsafe request');
  journal.open('third');
  for (const text of ['pool', 'loop']) t.equal((await client.reply()).text, text);
});

for (const isolation of ['thread', 'process']) {
  t.test(`loops and pool outlive each other, as ${isolation} workers`, async (t) => {
    const { ask, journal, server } = await startAuto(t, { ...pins, workers: 2, isolation });
    const restarted = (count) => until(() => server.stats().restarts === count && server.stats().workers.length === 5);
    const allServed = async () => t.same(await Promise.all(range(12).map(() => ask('/sync'))), Array(12).fill('pool'));
    t.equal((await request(server, '/sync?exit=1')).status, 500);
    await restarted(1);
    await allServed();
    t.equal((await request(server, '/cheap?exit=1')).status, 500);
    await restarted(2);
    await allServed();

    const statuses = new Set();
    let reloading = true;
    const load = range(3).map(async () => {
      while (reloading) statuses.add((await request(server, '/sync')).status);
    });
    await server.reload();
    reloading = false;
    await Promise.all(load);
    t.same([...statuses], [200], 'a reload loses nothing');

    const last = ask('/sync?until=free&id=last');
    await journal.seen('ran', { id: 'last' });
    const closed = server.close();
    journal.open('free');
    t.equal(await last, 'pool', 'nor does closing');
    await closed;
  });
}

t.test('a worker of the pool that overruns is replaced', async (t) => {
  const { server } = await startAuto(t, { offload: ['/waiting'], timeouts: { handlerMs: 1000 } });
  t.equal((await request(server, '/waiting?after=never')).status, 504);
  await until(() => server.stats().restarts === 1 && server.stats().workers.length === 3);
  t.equal((await request(server, '/waiting')).text, 'pool');
});
