// Workers that are processes, and several fronts on one broker.
import t from 'tap';
import { digest, MiB, noise, request, start, traffic, until } from '../support/index.mjs';
import { app, ranTwice, skip, startBroker, startSystem } from './support.mjs';

const failures = (results) => results.filter(({ status }) => status !== 200);

t.test('processes on the front and on the node', { skip }, async (t) => {
  const options = { isolation: 'process' };
  const { server, journal, addNode } = await startSystem(t, (await startBroker(t)).url, options);
  const node = await addNode('node', options);
  t.equal((await request(server, '/call/callHome?id=first')).text, 'node and front');
  t.not((await journal.seen('ran', { id: 'first' })).pid, node.child.pid, 'the stage has a process of its own');
  const bytes = noise(2 * MiB);
  t.equal((await request(server, '/digest', { body: bytes })).text, digest(bytes));
  t.equal(digest((await request(server, `/forward/stream?bytes=${bytes.length}`)).body), digest(bytes));
  t.match((await request(server, '/catch/exit')).json, { code: 'ERR_WORKER_DIED' });
  await until(async () => (await request(server, '/call/name')).status === 200, 'a new worker');

  const load = traffic(t, server, (id) => `/call/callHome?id=${id}`);
  await load.advance(10);
  node.child.kill('SIGHUP');
  await Promise.all([node.logged(/reloaded/), server.reload()]);
  await load.advance(10);
  t.same([failures(await load.stop()), ranTwice(journal)], [[], []], 'reloads lose nothing');
  node.child.kill('SIGTERM');
  t.equal((await node.exit()).code, 0);
});

t.test('three fronts share two nodes', { skip }, async (t) => {
  const { url } = await startBroker(t);
  const { server, journal, addNode } = await startSystem(t, url);
  const another = (name) =>
    start(t, app, { workers: 1, broker: { url, stages: ['work'] }, data: { journal: journal.dir, name } });
  const fronts = { front: server, second: await another('second'), third: await another('third') };
  const [leaving] = await Promise.all(['a', 'b'].map((name) => addNode(name)));

  // The ids of jobs begin alike on every front.
  const ways = ['/call/callHome', '/call/busy'];
  const loads = Object.entries(fronts).map(([prefix, front]) =>
    traffic(t, front, (id) => `${ways[id.at(-1) % 2]}?ms=8&id=${id}`, { prefix, clients: 4 }),
  );
  const allAdvance = (some) => Promise.all(some.map((load) => load.advance(20)));
  await allAdvance(loads);
  await loads[2].stop();
  await fronts.third.close();
  leaving.child.kill('SIGTERM');
  t.equal((await leaving.exit()).code, 0);
  await allAdvance(loads.slice(0, 2));

  const results = (await Promise.all(loads.map((load) => load.stop()))).flat();
  t.same([failures(results), ranTwice(journal)], [[], []]);
  const calledBack = results.filter(({ id }) => id.at(-1) % 2 === 0);
  t.same(
    calledBack.map(({ text }) => text.split(' and ')[1]),
    calledBack.map(({ id }) => id.replace(/\d+$/, '')),
    'a node calls the front that its job is from',
  );
});
