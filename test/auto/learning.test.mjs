import t from 'tap';
import { range, traffic, until } from '../support/index.mjs';
import { HEAVY, startAuto } from './support.mjs';

t.test('a route starts in the pool, and a cheap one moves to the loops', async (t) => {
  const { ask, promote, statsOf, moves } = await startAuto(t);
  t.equal(await ask('/cheap'), 'pool');
  t.equal(statsOf('GET /cheap').place, 'pool');
  await promote('/cheap');
  t.equal(statsOf('GET /cheap').place, 'loop');
  await until(() => moves.length > 0);
  t.same(moves, ['GET /cheap loop']);
  for (let count = 0; count < 40; count++) await ask('/sync?ms=5');
  t.equal(statsOf('/sync').place, 'pool', 'a heavy one stays');
  for (let count = 0; count < 150; count++) await ask(count % 10 === 9 ? `/after${HEAVY}` : '/after');
  t.equal(statsOf('GET /after').place, 'pool', 'and so does one that is heavy now and then');
});

t.test('a route that turns heavy goes back within three requests, and its neighbour stays', async (t) => {
  const { server, promote, demote, statsOf, moves } = await startAuto(t);
  await promote('/waiting');
  const neighbour = traffic(t, server, () => '/waiting');
  for (const path of ['/sync', '/after', '/between', '/pieces']) {
    await promote(path);
    t.ok((await demote(path + HEAVY)) <= 3, path);
    await until(() => moves.some((move) => move.endsWith(`${path} pool`)));
  }
  await neighbour.stop();
  t.equal(statsOf('GET /waiting').place, 'loop');
  const before = statsOf('/sync').requests;
  await promote('/sync');
  t.ok(statsOf('/sync').requests - before >= 128, 'it takes longer to return');
});

t.test('one long stretch moves nothing, and the collector is no evidence', async (t) => {
  const { ask, promote, statsOf } = await startAuto(t, { inline: ['GET /ballast'] });
  await promote('/cheap');
  await ask(`/cheap${HEAVY}`);
  t.same(await Promise.all(range(20).map(() => ask('/cheap'))), Array(20).fill('loop'));
  await ask('/ballast');
  await promote('/collect');
  const { heldMs } = statsOf('GET /collect');
  for (let count = 0; count < 6; count++) t.equal(await ask('/collect?now'), 'loop');
  t.ok(statsOf('GET /collect').heldMs - heldMs > 6 * 2, 'though each of these held the thread');
});

for (const name of ['express', 'fastify', 'hono']) {
  t.test(`the routes of ${name} are told apart by their shapes`, async (t) => {
    process.env.FRAMEWORK = name;
    const { ask, promote, demote, server } = await startAuto(t, {}, new URL('apps/frameworks.mjs', import.meta.url));
    let id = 0;
    const user = () => `/${name}/users/${id++}`;
    // On a slow machine, a loop's first calls of a framework do take milliseconds, and send the route back.
    for (const target of [user, `/${name}/report`, user]) await promote(target);
    t.ok((await demote(`/${name}/report${HEAVY}`)) <= 3);
    t.equal(await ask(`/${name}/users/70123`), 'loop');
    t.same(
      server.stats().routes.map(({ route, place }) => `${route} ${place}`),
      [`GET /${name}/users/:id loop`, `GET /${name}/report pool`],
    );
  });
}
