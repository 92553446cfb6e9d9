// What libraries keep in memory is the same in every copy. What holds under `--offload` is first shown under `node`.
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { buildSync } from 'esbuild';
import { io } from 'socket.io-client';
import t from 'tap';
import { isRunning, request, root, until } from '../support/index.mjs';
import { allUp, app, here, inCrowd, project, start, visitor } from './support.mjs';

const OFFLOAD = ['--workers', '2', '--offload', '/there/*'];
/** What each program of apps/shared is given. A star takes all exports of an ES module, and not its default one. */
const IMPORTS = {
  express: {
    express: 'express',
    session: 'express-session',
    memorystore: 'memorystore',
    limits: '*express-rate-limit',
    flexible: '*rate-limiter-flexible',
    cookieParser: path.join(root, 'node_modules/cookie-parser/index.js'),
  },
  fastify: {
    fastify: 'fastify',
    cookie: '@fastify/cookie',
    session: '@fastify/session',
    rateLimit: '@fastify/rate-limit',
  },
  koa: { Koa: 'koa', session: 'koa-session' },
  nest: { common: '*@nestjs/common', core: '*@nestjs/core', throttler: '*@nestjs/throttler' },
  metrics: { express: 'express', prom: '*prom-client' },
  broadcasts: { express: 'express', sockets: '*socket.io' },
};

function sourceOf(name, extension) {
  const imports = Object.entries({ ...IMPORTS[name], main: app(`shared/${name}.cjs`) });
  const lines = imports.map(([variable, given]) => {
    const [isAll, from] = [given.startsWith('*'), JSON.stringify(given.replace('*', ''))];
    if (extension !== 'cjs') return `import ${isAll ? '* as ' : ''}${variable} from ${from};`;
    return `const ${variable} = require(${from})${isAll ? '' : `.default ?? require(${from})`};`;
  });
  return `${lines.join('\n')}\nmain({ ${Object.keys(IMPORTS[name])} });`;
}

/** Without flags, under `node`. */
function launch(t, name, extension, flags) {
  const cwd = project(t, { [`main.${extension}`]: sourceOf(name, extension) });
  return start(t, [...(flags ?? []), `main.${extension}`], { cwd, probe: '/there/pid', underNode: !flags });
}

function inEachForm(name, shared, check, extensions = ['cjs', 'mjs']) {
  t.test(`${name}, under node`, async (t) => check(t, visitor(await launch(t, name, 'cjs'))));
  for (const extension of extensions) {
    t.test(`${name}, offloaded, .${extension}`, async (t) => {
      const server = await launch(t, name, extension, OFFLOAD);
      const client = visitor(server);
      t.not(await client.get('/here/pid'), await client.get('/there/pid'));
      await check(t, client);
      t.match(server.stderr, `the copies share what these keep in memory: ${shared}\n`);
      t.notMatch(server.stderr, /its own memory of|different secrets|is lost/);
    });
  }
}

/** The same route, in the first copy and in the other by turns. */
async function byTurns(call, route, count) {
  const results = [];
  while (results.length < count) results.push(await call(`/${results.length % 2 ? 'there' : 'here'}/${route}`));
  return results;
}

async function checkExpress(t, { get, status }) {
  for (const store of ['own', 'parsed', 'lru']) {
    t.same(await byTurns(get, `${store}/visit`, 4), [1, 2, 3, 4], store);
    t.same(await byTurns(get, `${store}/count`, 2), [1, 1]);
    await get(`/there/${store}/logout`);
    t.same(
      [await get(`/there/${store}/visit`), await get(`/here/${store}/visit`)],
      [1, 2],
      'a login in the other copy',
    );
  }
  t.equal(await get('/there/outside'), await get('/there/pid'), 'a store of another kind is left alone');
  t.same(await byTurns(status, 'first', 4), [200, 200, 429, 429]);
  t.same(await byTurns(status, 'second', 3), [200, 200, 429], 'each limiter has its own counts');
  await get('/there/forgive');
  t.same([await status('/here/first'), await status('/there/second')], [200, 429]);
  t.same(await get('/there/points'), [true, 2], 'the penalty of the start counts once');
  t.same([await status('/here/points'), await status('/there/points')], [429, 429]);
  t.same(await get('/there/points'), [true, 5]);
}
inEachForm('express', 'express-rate-limit, express-session, memorystore, rate-limiter-flexible', checkExpress, [
  'cjs',
  'mjs',
  'mts',
]);

inEachForm('fastify', '@fastify/rate-limit, @fastify/session', async (t, { get, status }) => {
  t.same(await byTurns(get, 'visit', 4), [1, 2, 3, 4]);
  await get('/here/fill');
  t.same((await get('/there/cart')).slice(0, 2), [['tea'], 5]);
  t.same(await get('/here/cart'), [['tea'], 5, true], 'an instance of a class outlasts a visit to the other copy');
  await get('/there/renew');
  t.same(await byTurns(get, 'visit', 2), [5, 6]);
  t.same(await byTurns(status, 'global', 4), [200, 200, 200, 429]);
  for (const route of ['first', 'second']) t.same(await byTurns(status, route, 4), [200, 200, 429, 429], route);
});

inEachForm('koa', 'koa-session', async (t, { get }) => {
  for (const store of ['cookie', 'map']) t.same(await byTurns(get, store, 4), [1, 2, 3, 4], store);
  t.same(await get('/there/map'), ['full', 'E_FULL'], 'the error of a store');
  t.equal(
    (await byTurns(get, 'outside', 2))[1],
    await get('/there/pid'),
    'a store that is not in memory is left alone',
  );
});

inEachForm('nest', '@nestjs/throttler', async (t, { status }) => {
  t.same(await byTurns(status, 'limited', 4), [200, 200, 429, 429]);
});

const figuresAfter = (count) => [
  'starts 1',
  `jobs{kind="a:b"} ${count}`,
  `jobs{kind="many"} ${200 * count}`,
  `finished ${count}`,
  'depth{kind="set"} 4',
  `depth{kind="down"} -${count}`,
  `sizes_bucket{le="10",kind="a"} ${count}`,
  `sizes_sum{kind="a"} ${55 * count}`,
  'waits{quantile="0.5",kind="a"} 3',
  `waits_count{kind="a"} ${count}`,
  `timed_count{kind="end"} ${count}`,
  `lazy_sum ${2 * count}`,
];
const missingFrom = (text, count) => figuresAfter(count).filter((line) => !text.split('\n').includes(line));

inEachForm('metrics', 'prom-client', async (t, { get }) => {
  const starts = new Set();
  for (const [index, where] of ['there', 'there', 'here', 'there'].entries()) {
    t.equal(await get(`/${where}/work`), 'Error', 'a wrong label throws');
    for (const text of await byTurns(get, 'metrics', 2)) {
      t.same(missingFrom(text, index + 1), []);
      starts.add(text.match(/^process_start_time_seconds .*/gm).join());
    }
  }
  t.equal(starts.size, 1, 'the metrics of one process');
  for (const [{ values }] of await byTurns(get, 'custom', 2))
    t.same(values, [{ value: 28, labels: { kind: 'other' } }]);
  for (const text of await byTurns(get, 'merged', 2)) t.match(text, 'jobs{kind="other"} 28\n');
  await get('/there/reset');
  t.same((await get('/here/custom'))[0].values, []);
});

async function listener(t, { url }, name, namespace = '/') {
  const socket = io(url + namespace, {
    forceNew: true,
    reconnection: false,
    transports: ['websocket'],
    auth: { name },
  });
  t.teardown(() => socket.close());
  const news = [];
  socket.on('news', (item) => news.push(item)).on('roll', (answer) => answer(name));
  return { socket, news, pid: await socket.timeout(30_000).emitWithAck('pid') };
}

async function checkBroadcasts(t, { get, server }, ann, bob) {
  const clients = [ann, bob, await listener(t, server, 'cy', '/admin'), await listener(t, server, 'di', '/team-1')];
  const all = { bytes: Buffer.from([1, 2]), price: '5 €', at: new Date(0).toJSON() };
  for (const where of ['there', 'here']) {
    await get(`/${where}/emit`);
    await until(() => clients.every(({ news }) => news.includes('end')));
    t.same(
      clients.map(({ news }) => news.splice(0)),
      [[all, 'room'], [all, 'except', 'joined'], ['admin'], ['teams']].map((news) => [...news, 'end']),
    );
    for (const route of ['names', 'roll']) t.same(await get(`/${where}/${route}`), ['ann', 'bob'], route);
  }
  for (const { socket } of [ann, bob]) socket.emit('shout');
  await until(() => ann.news.length > 0 && bob.news.length > 0);
  t.same([ann.news, bob.news], [['from bob'], ['from ann']]);
  await Promise.all([once(bob.socket, 'disconnect'), get('/there/kick')]);
  t.ok(ann.socket.connected);
}

inEachForm('broadcasts', 'socket.io', async (t, client) =>
  checkBroadcasts(t, client, await listener(t, client.server, 'ann'), await listener(t, client.server, 'bob')),
);

t.test('broadcasts among three copies, each with clients', async (t) => {
  const server = await launch(t, 'broadcasts', 'cjs', ['--workers', '3', '--model', 'amped']);
  await allUp(server, 3, '/here/pid');
  const avoiding = (name, ...pids) =>
    until(async () => {
      const clients = await inCrowd(() => listener(t, server, name));
      const found = clients.find(({ pid }) => !pids.includes(pid));
      for (const client of clients) if (client !== found) client.socket.disconnect();
      return found;
    });
  const ann = await avoiding('ann', server.child.pid);
  const bob = await avoiding('bob', server.child.pid, ann.pid);
  const client = visitor(server);
  await until(async () => (await client.get('/here/names')).length === 2);
  await checkBroadcasts(t, client, ann, bob);
});

t.test('a scrape is right on each of three copies', async (t) => {
  const server = await launch(t, 'metrics', 'cjs', ['--workers', '3']);
  await allUp(server, 3, '/here/pid');
  const { get } = visitor(server);
  for (let count = 1; count <= 9; count++) {
    await get('/here/work');
    t.same(missingFrom(await get('/here/metrics'), count), []);
  }
});

t.test('a copy that replaces another, and stores that are made in requests', async (t) => {
  const server = await launch(t, 'express', 'cjs', OFFLOAD);
  const { get, status } = visitor(server);
  t.same(await byTurns(get, 'lru/visit', 2), [1, 2]);
  t.same(await byTurns(status, 'first', 2), [200, 200]);
  process.kill(await get('/there/pid'), 'SIGKILL');
  await server.logged(/is started again/);
  t.same([await get('/there/lru/visit'), await status('/there/first')], [3, 429], 'its start has emptied nothing');

  t.same([await get('/here/tenant?name=a'), await get('/there/tenant?name=b')], [1, 1], 'two tenants are kept apart');
  await server.logged(/own memory of rate-limiter-flexible, because one was made at \S+express.cjs:\d+ after requests/);
});

const LISTEN = `require('node:http').createServer(answer).listen(process.env.PORT, '127.0.0.1');`;

async function startSource(t, source, files) {
  const cwd = project(t, { 'main.cjs': `${source}\n${LISTEN}`, ...files });
  return start(t, [...OFFLOAD, 'main.cjs'], { cwd, probe: '/there/pid' });
}

t.test('a store that the first copy lacks takes the place of no other', async (t) => {
  const server = await startSource(
    t,
    `const { RateLimiterMemory } = require('rate-limiter-flexible');
    const make = () => new RateLimiterMemory({ points: 99, duration: 600 });
    const own = process.env.PENTALOOP_WORKER_ID === '0' ? undefined : make();
    const common = make();
    const answer = async ({ url }, res) => res.end(String((await (url.endsWith('own') ? own : common).consume(url.endsWith('pid'))).consumedPoints));`,
  );
  const { get } = visitor(server);
  t.same([await get('/here/x'), await get('/there/own'), await get('/there/x')], [1, 1, 2]);
  await server.logged(/because the first copy has nothing like the one made at \S+main.cjs:2\n/);
});

t.test('a start that goes on after a request has come makes a shared store, and empties none', async (t) => {
  const server = await startSource(
    t,
    `let go, store;
    const ready = (async () => {
      await new Promise((resolve) => (go = resolve));
      store = new (require('express-session').MemoryStore)();
      await new Promise((resolve) => store.clear(resolve));
    })();
    function answer({ url }, res) {
      if (url.endsWith('pid')) return res.end();
      go();
      ready.then(() => store.set(url, {}, () => store.length((error, count) => res.end(String(count)))));
    }`,
  );
  t.same(await byTurns(visitor(server).get, 'add', 2), [1, 2]);
});

t.test('a module that is loaded in a request has its store shared, or its bundle named', async (t) => {
  const server = await startSource(
    t,
    `async function answer({ url }, res) {
      if (url.endsWith('chunk')) require('./chunk.cjs');
      res.end(url.endsWith('use') ? String((await require('./late.cjs').consume('key')).consumedPoints) : '0');
    }`,
    {
      'late.cjs': `module.exports = new (require('rate-limiter-flexible').RateLimiterMemory)({ points: 9, duration: 600 });`,
      'chunk.cjs': `exports.inc = () => new Error('It is not possible to decrease a counter');`,
    },
  );
  const { get } = visitor(server);
  t.same(await byTurns(get, 'use', 4), [1, 2, 3, 4]);
  await server.logged(/share what these keep in memory: rate-limiter-flexible/);
  await get('/there/chunk');
  await server.logged(/own memory of prom-client, because it is bundled into \S+chunk.cjs/);
});

t.test('a random secret that cannot be sent is said', async (t) => {
  const server = await startSource(
    t,
    `const keys = new (require('keygrip'))([require('node:crypto').randomUUID()]);
    const answer = new (require('koa'))({ keys }).callback();`,
  );
  await server.logged(/the copies have different secrets for koa/);
  t.notMatch(server.stderr, 'the copies share');
});

t.test('a session and a limit under auto, where a route moves between copies', async (t) => {
  const server = await launch(t, 'express', 'cjs', ['--model', 'auto', '--workers', '2', '--offload', '/there/*']);
  const { get, status } = visitor(server);
  t.same(await byTurns(get, 'own/visit', 6), [1, 2, 3, 4, 5, 6]);
  t.same(await byTurns(status, 'first', 4), [200, 200, 429, 429]);
});

t.test('a copy that waits for the first one ends with it', async (t) => {
  const server = await startSource(
    t,
    `const limiter = new (require('rate-limiter-flexible').RateLimiterMemory)({ points: 9, duration: 600 });
    function answer({ url }, res) {
      if (url === '/here/exit') process.exit();
      res.end(String(process.pid));
      if (url !== '/there/ask') return;
      const ask = () => limiter.get('key').then(ask);
      process.on('SIGTERM', () => {});
      limiter.set('key', 5, 600).then(() => (console.log('asking'), ask()));
    }`,
  );
  const pid = await visitor(server).get('/there/ask');
  await until(() => server.stdout.includes('asking'));
  await request(server, '/here/exit').catch(() => {});
  t.equal((await server.exit()).code, 0);
  t.notMatch(server.stderr, /Error/);
  await until(() => !isRunning(pid));
});

t.test('what cannot be shared is said at the start', async (t) => {
  const names = ['express-session', 'memorystore', '@fastify/session', 'koa-session', 'express-rate-limit'].concat(
    '@fastify/rate-limit',
    'rate-limiter-flexible',
    '@nestjs/throttler',
    'socket.io',
    'prom-client',
  );
  const [{ text }] = buildSync({
    stdin: { contents: `exports.load = () => [${names.map((name) => `require('${name}')`)}]`, resolveDir: here },
    external: ['@nestjs/common', '@nestjs/core'],
    bundle: true,
    minify: true,
    platform: 'node',
    write: false,
  }).outputFiles;
  const cwd = project(t, {
    'bundle.cjs': text,
    'main.cjs': `require('./bundle.cjs');
      require('./next/node_modules/prom-client');
      const answer = (req, res) => res.end();
      ${LISTEN}`,
  });
  const future = path.join(cwd, 'next/node_modules/prom-client');
  fs.mkdirSync(future, { recursive: true });
  fs.writeFileSync(path.join(future, 'package.json'), '{ "version": "99.0.0" }');
  fs.writeFileSync(path.join(future, 'index.js'), '');
  const server = await start(t, [...OFFLOAD, 'main.cjs'], { cwd });
  for (const name of names)
    await server.logged(new RegExp(`memory of ${name}, because it is bundled into \\S+bundle.cjs`));
  t.match(server.stderr, 'own memory of prom-client, because version 99.0.0 is not known, only 14 to 15');
  t.notMatch(server.stderr, 'the copies share');
});
