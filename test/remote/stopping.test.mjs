// Jobs that are on their way to a node while it stops.
import { once } from 'node:events';
import net from 'node:net';
import t from 'tap';
import { request, sleep, traffic, until } from '../support/index.mjs';
import { ranTwice, routePortOf, skip, startBroker, startSystem, watch } from './support.mjs';

/** A port that leads to `port`, with a delay each way. A longer one only makes the races easier to lose. */
async function distant(t, port, delayMs = 20) {
  const sockets = [];
  const server = net.createServer({ noDelay: true }, (near) => {
    const far = net.connect({ host: '127.0.0.1', port, noDelay: true });
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.push(from.on('error', () => {}));
      from.on('data', (bytes) => sleep(delayMs).then(() => to.write(bytes)));
      from.on('close', () => sleep(delayMs).then(() => to.end()));
    }
  });
  t.teardown(() => (server.close(), sockets.forEach((socket) => socket.destroy())));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server.address().port;
}

/** Two brokers with a slow route between them. */
async function distantBrokers(t) {
  const cluster = (routes) => `cluster { name: test, listen: "127.0.0.1:-1", no_advertise: true, routes: [${routes}] }`;
  const near = await startBroker(t, cluster(''));
  return [near, await startBroker(t, cluster(`"nats://127.0.0.1:${await distant(t, await routePortOf(near))}"`))];
}

t.test('the last node stops while offers cross the cluster', { skip }, async (t) => {
  const [near, far] = await distantBrokers(t);
  const { server, journal, addNode } = await startSystem(t, near.url);
  const node = await addNode('node', { broker: { url: far.url } });
  await until(async () => (await request(server, '/call/name')).status === 200, 'the node to serve');
  const load = traffic(t, server, (id) => `/call/name?id=${id}`, { clients: 8 });
  await load.advance(16);
  node.child.kill('SIGTERM');
  t.equal((await node.exit()).code, 0);
  const results = await load.stop();
  const ran = new Set(journal.all('ran').map(({ id }) => id));
  t.same(
    results.filter(({ id, status }) => status !== (ran.has(id) ? 200 : 503)),
    [],
    'each job is served, or refused without having run',
  );
  t.same(ranTwice(journal), []);
});

t.test('the only node stops during the first offers of a front', { skip }, async (t) => {
  const [near, far] = await distantBrokers(t);
  await watch(t, near.url, 'pentaloop.>');
  const { server, journal, addNode } = await startSystem(t, near.url);
  const node = await addNode('node', { broker: { url: far.url } });
  node.child.kill('SIGTERM');
  const load = traffic(t, server, (id) => `/call/name?id=${id}`, { clients: 8 });
  t.equal((await node.exit()).code, 0);
  await load.advance(16);
  const results = await load.stop();
  const ran = new Set(journal.all('ran').map(({ id }) => id));
  t.same(
    results.filter(({ id, status }) => status !== (ran.has(id) ? 200 : 503)),
    [],
  );
});

t.test('the last node waits for the jobs of a front that is far away', { skip }, async (t) => {
  const broker = await startBroker(t, 'trace: true');
  const { url, port } = broker;
  const { server, journal, addNode } = await startSystem(t, `nats://127.0.0.1:${await distant(t, port, 200)}`);
  const node = await addNode('node', { broker: { url }, timeouts: { graceMs: 60_000 } });
  const held = request(server, '/call/block?id=held');
  await journal.seen('ran', { id: 'held' });
  const waiting = request(server, '/call/name');
  await until(() => server.stats().stages.work.depth === 1);
  node.child.kill('SIGTERM');
  // From now on, each try of the job takes a round trip, in which the node has nothing to do.
  await until(() => /UNSUB/.test(broker.log), 'the node to stop answering roll calls');
  journal.open('held');
  t.same([(await held).status, (await waiting).status], [200, 200]);
  t.equal((await node.exit()).code, 0);
});
