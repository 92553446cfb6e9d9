import { randomBytes, randomInt } from 'node:crypto';
import t from 'tap';
import { concat, connect, eachServer, encodeRequest, range, request, until } from '../support/index.mjs';
import { MANY_WORDS } from './apps/routes.mjs';
import { routesApp, startAuto } from './support.mjs';

eachServer(t, routesApp, { admin: { port: 0 } }, async (t, { server, variant }) => {
  const statsOf = (name) => server.stats().routes.find(({ route }) => route === name);
  const targets = ['/reports/a?ms=20', '/reports/b', '/fixed', '/users/7', '/users/8/posts', '/users/9', '/missing/x'];
  for (const target of targets) await request(server, target);
  await request(server, '/after?ms=20');
  t.same(Object.fromEntries(server.stats().routes.map(({ route, requests }) => [route, requests])), {
    other: 1,
    'GET /reports/:name': 2,
    'GET /fixed': 1,
    'GET /users/:id': 2,
    'GET /users/:id/posts': 1,
    'GET /after': 1,
  });
  t.same(statsOf('other').statuses, { '2xx': 0, '3xx': 0, '4xx': 1, '5xx': 0 });
  t.equal(statsOf('GET /fixed').place, variant.model === 'auto' ? 'loop' : undefined);
  t.equal(statsOf('GET /fixed').heldMs, 0);
  const hasHeld = (route) => statsOf(route).heldMs >= 19;
  await until(() => hasHeld('GET /reports/:name'), 'the time held by a handler');
  // On a busy machine, a worker's first may take too long to be guessed at. That worker then follows its next one.
  for (let more = 0; more < server.stats().workers.length && !hasHeld('GET /after'); more++) {
    await request(server, '/after?ms=20');
  }
  await until(() => hasHeld('GET /after'), 'the time held after an await');
  for (const route of ['GET /reports/:name', 'GET /after']) t.ok(statsOf(route).durationMs >= 19);
  const page = await (await fetch(`${server.adminUrl}/metrics`)).text();
  t.match(page, 'pentaloop_route_responses_total{route="GET /users/:id",status="2xx"} 2\n');
  t.match(page, 'pentaloop_route_duration_seconds_count{route="GET /reports/:name"} 2\n');
  t.match(page, /^pentaloop_route_held_seconds_total\{route="GET \/after"\} [\d.]+$/m);
  t.equal(page.includes('pentaloop_route_in_pool{route="GET /fixed"} 0\n'), variant.model === 'auto');
});

t.test('time spent awaiting is not held', async (t) => {
  const { ask, journal, statsOf } = await startAuto(t, { model: 'sped' });
  await ask('/waiting');
  const before = statsOf('GET /waiting').heldMs;
  const reply = ask('/waiting?after=late');
  await journal.seen('waits');
  await ask('/sync?ms=500');
  journal.open('late');
  await reply;
  const { heldMs, durationMs } = statsOf('GET /waiting');
  t.ok(heldMs - before < durationMs - 490);
});

t.test('endless distinct paths take bounded room, and move no good route', async (t) => {
  const { ask, promote, server, statsOf } = await startAuto(t);
  const word = () => randomBytes(4).toString('hex').replace(/\d/g, 'x') + 'ghijklmnop'[Math.floor(Math.random() * 10)];
  const client = await connect(t, server);
  const flood = async (targetOf) => {
    await client.write(concat(...range(1500).map((n) => encodeRequest(targetOf(n)))));
    for (let count = 0; count < 1500; count++) await client.reply();
  };
  await promote('/home');
  await flood(() => `/missing-${word()}/${word()}`);
  t.same(
    server.stats().routes.map(({ route }) => route),
    ['other', 'GET /home'],
    'what the app lacks takes none',
  );

  await flood(
    (n) => `/people/${'abcdefghijkl'[n % 12]}${n.toString(26).replace(/\d/g, (digit) => 'qrstuvwxyz'[digit])}`,
  );
  t.equal(statsOf('GET /people/:id').requests, 1500, 'a segment that is not in the source is a parameter');
  for (const each of MANY_WORDS) await ask(`/people/${each}`);
  t.ok(statsOf('GET /people/:id').requests > 1500, 'so is one that stands where many others have');
  await promote('/people/admin');
  await until(
    async () => (await ask('/people/admin')) && statsOf('GET /people/admin'),
    'a frequent one to stand apart',
  );

  await flood((n) => range(1 + (n % 12)).reduce((path) => `${path}/${MANY_WORDS[randomInt(MANY_WORDS.length)]}`, ''));
  t.ok(server.stats().routes.length <= 257);
  t.equal(await ask('/home'), 'loop');
  await promote('/cheap');
  t.equal(statsOf('GET /cheap').place, 'loop', "the app's own routes still have room");
});
