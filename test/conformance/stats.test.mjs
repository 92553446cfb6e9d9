import t from 'tap';
import { connect, eachServer, total, until } from '../support/index.mjs';
import { httpApp } from './apps/index.mjs';

eachServer(t, httpApp, {}, async (t, { server, journal, variant }) => {
  const zeros = { connections: 0, accepted: 0, requests: 0, refusals: 0, timeouts: 0, revoked: 0, restarts: 0 };
  const first = server.stats();
  t.hasStrict(first, { model: variant.model, ...zeros, statuses: { '2xx': 0, '3xx': 0, '4xx': 0, '5xx': 0 } });
  t.equal(server.model, variant.model);
  if (variant.model !== 'seda') t.strictSame(first.stages, {});
  if (variant.model !== 'mp') t.equal(first.workers.filter(({ pool }) => !pool).length, variant.options.workers ?? 1);
  t.same(new Set(first.workers.map(({ pid }) => pid !== process.pid)), new Set([variant.processes]));

  const [one, two] = [await connect(t, server), await connect(t, server)];
  for (const target of ['/', '/fixed', '/status/302', '/nowhere']) await one.request(target);
  for (const target of ['/reply/generator', '/status/500']) await two.request(target);
  // A loop may count a reply just after it has sent it.
  await until(() => server.stats().requests >= 6);
  const statuses = { '2xx': 3, '3xx': 1, '4xx': 1, '5xx': 1 };
  t.hasStrict(server.stats(), { connections: 2, accepted: 2, requests: 6, statuses, refusals: 0 });
  t.equal(total(server.stats().workers, 'connections'), variant.asymmetric ? 0 : 2);
  t.ok(await until(() => total(server.stats().workers, 'requests') >= 4), 'workers count their own');
  t.ok(await until(() => server.stats().bufferBytes === 0), 'idle connections hold no buffer');
  t.equal(first.requests, 0, 'an earlier result does not change');

  const reply = one.request('/held?id=held');
  await journal.seen('held', { id: 'held' });
  t.ok(await until(() => total(server.stats().workers, 'inFlight') === 1), 'a request in flight');
  journal.open('held');
  await reply;
  one.destroy();
  two.destroy();
  t.ok(await until(() => server.stats().connections + total(server.stats().workers, 'inFlight') === 0));
  t.ok(server.stats().uptimeMs > first.uptimeMs);
});
