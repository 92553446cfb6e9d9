import fc from 'fast-check';
import t from 'tap';
import { eachServer, outcome, request, traffic, until } from '../support/index.mjs';
import { faultyApp } from './apps/index.mjs';

const seed = Number(process.env.PENTALOOP_SEED ?? 1);
const clients = 4;

eachServer(t, faultyApp, {}, async (t, { server, journal, variant }) => {
  const ways = ['throw', 'exit', ...(variant.processes ? ['kill'] : [])];
  const crash = fc.record({ how: fc.constantFrom(...ways), ms: fc.nat(20), after: fc.integer({ min: 20, max: 150 }) });
  const crashes = fc.sample(crash, { seed, numRuns: 3 });
  const load = traffic(t, server, (id) => `/${id.endsWith('0') ? 'slow' : 'quick'}?id=${id}`, { clients });

  for (const [n, { how, ms, after }] of crashes.entries()) {
    await load.advance(after);
    await outcome(request(server, `/die-later/${how}?id=crash${n}&ms=${ms}`));
    await until(() => server.stats().restarts > n, `crash ${n}`);
  }
  await load.advance(200);
  const results = await load.stop();

  const runs = new Map();
  for (const { id } of journal.all('ran')) runs.set(id, (runs.get(id) ?? 0) + 1);
  const lost = results.filter(({ status }) => status !== 200);
  t.same(
    [...runs].filter(([, count]) => count > 1),
    [],
    'no request ran twice',
  );
  t.same(
    results.filter(({ id, status, text }) => status === 200 && (text !== id || !runs.has(id))),
    [],
    'replies are their own',
  );
  t.same(
    lost.filter(({ status }) => !/^(5\d\d|closed)$/.test(status)),
    [],
    'a failure is a 5xx or a close, never silence',
  );
  t.ok(lost.length <= crashes.length * clients, `${lost.length} of ${results.length} failed`);
  // A worker may die between claiming a request and noting it, but with only one in that state.
  if (variant.asymmetric)
    t.ok(lost.filter(({ id }) => !runs.has(id)).length <= crashes.length, 'unstarted ones were served');
  t.equal(server.stats().restarts, crashes.length);
});
