// Which node gets a job, and what happens when none can take it.
import t from 'tap';
import { madeApp, range, request, traffic, until } from '../support/index.mjs';
import { app, ranTwice, skip, startBroker, startSystem, watch } from './support.mjs';

t.test('with no node, callers get 503 and local routes serve', { skip }, async (t) => {
  const { server, addNode } = await startSystem(t, (await startBroker(t)).url);
  for (const way of ['call', 'forward']) {
    const reply = await request(server, `/${way}/name`);
    t.same([reply.status, reply.headers['retry-after']], [503, '1'], way);
  }
  t.equal(server.stats().stages.work.refusals, 2);
  t.equal((await request(server, '/local')).text, 'local');
  await addNode('late');
  t.equal((await request(server, '/call/name')).text, 'late');
});

t.test('so they do while something else subscribes to every subject', { skip }, async (t) => {
  const { url } = await startBroker(t);
  const seen = await watch(t, url, 'pentaloop.>');
  const { server, journal, addNode } = await startSystem(t, url);
  for (const way of ['call', 'forward']) t.equal((await request(server, `/${way}/name?id=unsent`)).status, 503, way);
  t.notMatch(seen.map((message) => message.string()).join(), 'unsent', 'the job has never left the front');
  const node = await addNode('late');
  t.equal((await request(server, '/call/name')).text, 'late');
  node.child.kill('SIGTERM');
  await node.exit();
  t.equal((await request(server, '/call/name?id=unsent')).status, 503, 'and once the only node has stopped');
  t.same(journal.all('ran'), []);
});

t.test('two nodes', { skip }, async (t) => {
  const { server, journal, addNode } = await startSystem(t, (await startBroker(t)).url);
  await Promise.all(['10', '80'].map((name) => addNode(name)));

  t.test('nothing waits behind a job that holds its node', async (t) => {
    const held = request(server, '/call/block?id=held');
    const { name } = await journal.seen('ran', { id: 'held' });
    const replies = await Promise.all(range(100).map((n) => request(server, `/forward/name?id=free${n}`)));
    t.same([...new Set(replies.map(({ text }) => text))], [name === '10' ? '80' : '10']);
    journal.open('held');
    t.equal((await held).text, name);
  });

  t.test('the slow node gets less', async (t) => {
    const load = traffic(t, server, (id) => `/call/busy?id=${id}`, { clients: 12 });
    await load.advance(150);
    const results = await load.stop();
    t.same([...new Set(results.map(({ status }) => status))], [200]);
    const slow = results.filter(({ text }) => text === '80').length;
    t.ok(slow > 0 && slow < 0.35 * results.length, `${slow} of ${results.length}`);
    t.same(ranTwice(journal), []);
  });
});

t.test("while every node is full, the stage's queue bounds what waits", { skip }, async (t) => {
  const file = madeApp(t, app, '{ queue: 3 }');
  const { server, journal, addNode } = await startSystem(t, (await startBroker(t)).url, { file });
  await addNode('node');
  const held = request(server, '/call/block?id=held');
  await journal.seen('ran', { id: 'held' });
  const statuses = [];
  const sent = [];
  while (!statuses.includes(503)) {
    const taken = () => server.stats().workers.find(({ stage }) => stage === 'work').inFlight + statuses.length;
    sent.push(request(server, `/forward/name?id=${sent.length}`).then(({ status }) => statuses.push(status)));
    await until(() => taken() > sent.length);
  }
  t.ok(sent.length > 3 && sent.length < 20, `refused at number ${sent.length}`);
  t.ok(await until(() => server.stats().stages.work.depth === 3), 'the depth counts them');
  journal.open('held');
  await Promise.all([held, ...sent]);
  const served = statuses.filter((status) => status === 200).length;
  t.equal(server.stats().stages.work.refusals, sent.length - served);
  t.equal(journal.all('ran').length, served + 1, 'what was refused did not run');
});

t.test('targetP90Ms sheds a job that has waited longer', { skip }, async (t) => {
  const file = madeApp(t, app, '{ targetP90Ms: 500 }');
  const { server, journal, addNode } = await startSystem(t, (await startBroker(t)).url, { file });
  await addNode('node');
  const held = request(server, '/call/block?id=held');
  await journal.seen('ran', { id: 'held' });
  t.equal((await request(server, '/call/name')).status, 503);
  journal.open('held');
  t.equal((await held).status, 200);
});

t.test("a node's pool grows under load", { skip }, async (t) => {
  const file = madeApp(t, app, '{ workers: { min: 1, max: 2 } }');
  const { server, addNode } = await startSystem(t, (await startBroker(t)).url, { file });
  const { adminUrl } = await addNode('20', { admin: { port: 0 } });
  traffic(t, server, () => '/call/busy', { clients: 6 });
  t.ok(await until(async () => (await (await fetch(`${adminUrl}/stats`)).json()).stages.work.workers === 2));
});
