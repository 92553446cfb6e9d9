// Nodes, fronts and brokers that stop, die or come back.
import t from 'tap';
import { isPending, range, request, startProbedCli, traffic, until } from '../support/index.mjs';
import { app, ranTwice, skip, startBroker, startCluster, startNode, startSystem } from './support.mjs';

const statusesOf = (results) => [...new Set(results.map(({ status }) => status))].sort();
const serves = (server) => until(async () => (await request(server, '/call/name')).status === 200, 'a node to serve');
const readiness = async ({ adminUrl }) => (await (await fetch(`${adminUrl}/readyz`)).text()).trim();

t.test('the heartbeat tells a long job from a dead node', { skip }, async (t) => {
  const { server, journal, addNode } = await startSystem(t, (await startBroker(t)).url, { broker: { timeoutMs: 0 } });
  const doomed = await addNode('doomed');
  const lost = ['/catch/wait?id=a', '/forward/wait?id=b'].map((target) => request(server, target));
  await until(() => journal.all('waiting').length === 2);
  doomed.child.kill('SIGKILL');
  await doomed.exit();
  await addNode('sound');
  const long = request(server, '/call/block?id=long');
  await journal.seen('ran', { id: 'long' });
  t.match((await lost[0]).json, { code: 'ERR_WORKER_DIED', message: /node.*"work"/ });
  t.equal((await lost[1]).status, 500);
  t.ok(await isPending(long, 3000), 'a job that holds its worker outlasts the silence');
  journal.open('long');
  t.equal((await long).text, 'sound');
  t.same(ranTwice(journal), []);
});

t.test('a node that falls silent gets no more jobs, though the broker still has it', { skip }, async (t) => {
  const { server, addNode } = await startSystem(t, (await startBroker(t)).url);
  const node = await addNode('frozen', { isolation: 'thread' });
  await serves(server);
  node.child.kill('SIGSTOP');
  await request(server, '/call/name');
  t.equal((await request(server, '/call/name')).status, 503);
  node.child.kill('SIGCONT');
  t.ok(await serves(server));
});

t.test('a node aborts the jobs of a front that has died', { skip }, async (t) => {
  const broker = { url: (await startBroker(t)).url, stages: ['work'] };
  const { server, journal } = await startProbedCli(t, String(app), { broker, workers: 1 });
  await startNode(t, app, ['work'], { broker, data: { journal: journal.dir } });
  request(server, '/call/wait?id=orphan').catch(() => {});
  await journal.seen('waiting');
  server.child.kill('SIGKILL');
  t.ok(await journal.seen('aborted'));
});

t.test('stops and reloads under load lose nothing', { skip }, async (t) => {
  const { server, journal, addNode } = await startSystem(t, (await startBroker(t)).url);
  const [first, second] = await Promise.all(['first', 'second'].map((name) => addNode(name)));
  const ways = ['/call/busy', '/forward/busy', '/call/callHome', '/forward/stream'];
  const load = traffic(t, server, (id) => `${ways[id.slice(1) % 4]}?ms=2&bytes=9&id=${id}`, { clients: 8 });
  await load.advance(50);
  first.child.kill('SIGTERM');
  t.equal((await first.exit()).code, 0);
  second.child.kill('SIGHUP');
  await second.logged(/reloaded/);
  await load.advance(100);
  await server.reload();
  await load.advance(100);
  const results = await load.stop();
  t.same(statusesOf(results), [200]);
  t.equal(journal.all('ran').length, results.length);
  t.same(ranTwice(journal), []);
});

t.test('the last node drains what has been waiting for it, and takes nothing new', { skip }, async (t) => {
  const { server, journal, addNode } = await startSystem(t, (await startBroker(t)).url);
  const node = await addNode('last', { admin: { port: 0 }, timeouts: { graceMs: 60_000 } });
  const replies = [request(server, '/call/block?id=held')];
  await journal.seen('ran', { id: 'held' });
  replies.push(...range(10).map((n) => request(server, `/forward/busy?ms=20&id=${n}`)));
  await until(() => server.stats().stages.work.depth === 10);
  node.child.kill('SIGTERM');
  await until(async () => (await readiness(node)) === 'draining');
  // One that comes before the front knows of the stop still joins the queue.
  let refused = false;
  await until(() => {
    void request(server, '/call/name').then(({ status }) => (refused ||= status === 503));
    return refused;
  });
  journal.open('held');
  t.same(statusesOf(await Promise.all(replies)), [200]);
  t.equal((await node.exit()).code, 0);
});

t.test('a broker that starts late, and restarts', { skip }, async (t) => {
  const broker = await startBroker(t);
  await broker.kill();
  const { server, journal, addNode } = await startSystem(t, broker.url, { admin: { port: 0 } });
  const node = await addNode('node', { admin: { port: 0 } });
  const metrics = async () => (await fetch(`${server.adminUrl}/metrics`)).text();
  for (const round of ['at the start', 'later']) {
    await until(async () => (await readiness(node)) === 'no broker');
    await until(async () => (await metrics()).includes('broker_connected{stage="work"} 0'));
    const refused = await Promise.all(range(50).map((n) => request(server, `/call/name?id=refused${n}`)));
    t.same(statusesOf(refused), [503], `${round}: nothing queues`);
    t.same([(await request(server, '/local')).text, await readiness(server)], ['local', 'ready']);
    await broker.restart();
    await serves(server);
    t.equal(await readiness(node), 'ready');
    t.match(await metrics(), 'broker_connected{stage="work"} 1');
    await broker.kill();
  }
  t.same(journal.all('ran'), [], 'what was refused is never sent');
});

t.test('a cluster of three, with one killed', { skip }, async (t) => {
  const brokers = await startCluster(t, 3);
  const { server, journal, addNode } = await startSystem(t, brokers[0].url);
  // Each knows one server, and learns of the others from it.
  await Promise.all([0, 1].map((n) => addNode(`node${n}`, { broker: { url: brokers[n].url } })));
  const load = traffic(t, server, (id) => `/call/busy?ms=2&id=${id}`, { clients: 4 });
  const bothServe = async () => {
    const from = load.results.length;
    const served = () => load.results.slice(from).filter(({ status }) => status === 200);
    await until(() => new Set(served().map(({ text }) => text)).size === 2, 'both nodes to serve');
  };
  await bothServe();
  await brokers[0].kill();
  await load.advance(20);
  await bothServe();
  const results = await load.stop();
  const ran = new Set(journal.all('ran').map(({ id }) => id));
  t.same(ranTwice(journal), []);
  t.same(
    results.filter(({ id, status }) => status !== 500 && status !== (ran.has(id) ? 200 : 503)),
    [],
    'what was served has run, and what was refused has not',
  );
  t.ok(results.filter(({ status }) => status === 500).length <= 8, 'only jobs that were under way are lost');
});
