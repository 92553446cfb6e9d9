// pentaloop/io inside a server, under every model.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { sharedDict } from 'pentaloop/io';
import t from 'tap';
import {
  connect,
  eachModel,
  lacking,
  outcome,
  range,
  request,
  start,
  startProbed,
  underModels,
  until,
} from '../support/index.mjs';
import { collector, startRedis } from './peers.mjs';

const app = new URL('app.mjs', import.meta.url);
const shared = { state: { sizeBytes: 1 << 20 } };
const skip = lacking('redis-server');
const redis = skip ? undefined : await startRedis(t);

await eachModel(t, async (t, { options }) => {
  const sink = await collector(t);
  const { server } = await startProbed(t, app, { ...options, shared, data: { redis, log: sink.address } });
  const text = async (target, options) => (await request(server, target, options)).text;

  const clients = await Promise.all(range(3).map(() => connect(t, server)));
  const counts = [];
  const count = async (client) => counts.push((await client.request('/incr')).json.count);
  for (let round = 0; round < 10; round++) await Promise.all(clients.map(count));
  t.same(
    counts.sort((a, b) => a - b),
    range(31).slice(1),
    'the workers count together',
  );
  t.equal(sharedDict('state').incr('count'), 31, 'and so does the script that serves');
  for (const client of clients) client.destroy();
  t.match(JSON.parse(await text('/undeclared')), { code: 'ERR_UNKNOWN_DICT', message: /"shared":\{"undeclared"/ });

  const pooled = skip ? [] : await Promise.all(range(3).map(() => text('/redis').then(Number)));
  t.equal(new Set(pooled).size, 3, 'a pool', { skip });

  const shell = (source, body) => text(`/run?source=${encodeURIComponent(source)}`, { body });
  t.equal(await shell('tr a-z A-Z', 'shout'), 'SHOUT');
  t.equal(
    await shell('for n in $(seq 3 200); do [ -S /dev/fd/$n ] && echo $n; done; echo none'),
    'none\n',
    'no sockets',
  );

  t.equal(await text('/read'), fs.readFileSync(app, 'utf8'), 'fs/promises');
  const child = spawn('sleep', ['60']);
  t.teardown(() => child.kill());
  const [ending] = await Promise.all([once(child, 'exit'), text(`/signal?pid=${child.pid}`)]);
  t.same(ending, [null, 'SIGTERM'], 'process.kill');

  await text('/log?line=before');
  await server.reload();
  t.equal(JSON.parse(await text('/incr')).count, 32, 'a dictionary outlasts a reload');
  await text('/log?line=after');
  await server.close();
  await until(() => sink.text.length === 'before\nafter\n'.length, 'each worker to flush its log as it ends');
});

t.test('a dictionary outlasts a worker that is killed while it writes', (t) =>
  underModels(t, ['mp', 'symped-process'], async (t, { options }) => {
    const { server, journal } = await startProbed(t, app, { ...options, shared });
    await request(server, '/incr');
    const doomed = outcome(request(server, '/churn'));
    const { pid } = await journal.seen('churning');
    await until(() => sharedDict('state').get('large'));
    process.kill(pid, 'SIGKILL');
    await doomed;
    const { body } = await request(server, '/large');
    t.ok(body.length === 200_000 && body.every((byte) => byte === body[0]));
    t.equal((await request(server, '/incr')).json.count, 2);
  }),
);

t.test('an app on the calling thread may ask for its dictionary before it is served', async (t) => {
  const dict = sharedDict('early');
  dict.set('count', 41);
  const server = await start(t, { http: () => String(dict.incr('count')) }, { shared: { early: { sizeBytes: 8192 } } });
  t.equal((await request(server, '/')).text, '42');
  t.throws(() => dict.set('large', Buffer.alloc(8192)), { code: 'ERR_ENTRY_TOO_LARGE' }, "it has the server's size");
});

t.test('`shared` says which dictionaries are caches', async (t) => {
  const sizeBytes = 8192;
  await start(t, { http: () => '' }, { shared: { pages: { sizeBytes, cache: true }, orders: { sizeBytes } } });
  const flood = (name) => range(1000).forEach((n) => sharedDict(name).set(String(n), n));
  t.doesNotThrow(() => flood('pages'));
  t.throws(() => flood('orders'), { code: 'ERR_DICT_FULL' });
  flood('before');
  await t.rejects(start(t, { http: () => '' }, { shared: { before: { sizeBytes } } }), { code: 'ERR_DICT_FULL' });
});

t.test('a bad `shared` is named', async (t) => {
  for (const bad of [[], { state: 5 }, { state: {} }, { state: { sizeBytes: 1 } }, { state: { size: 1 << 20 } }]) {
    await t.rejects(start(t, app, { shared: bad }), { code: 'ERR_INVALID_OPTION', message: /shared/ });
  }
});
