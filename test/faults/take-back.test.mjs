import t from 'tap';
import {
  concat,
  connect,
  encodeRequest,
  namesOf,
  range,
  request,
  startProbed,
  underModels,
  until,
} from '../support/index.mjs';
import { MiB, sleep, total } from '../support/index.mjs';
import { faultyApp, scatter, statelessApp, stick } from './apps/index.mjs';

const quick = (prefix, count) => range(count).map((n) => `/quick?id=${prefix}${n}`);
const idOf = (target) => target.split('=')[1];

underModels(
  t,
  namesOf(({ asymmetric }) => asymmetric),
  (t, { options }) => {
    t.test('a stuck worker delays nobody', async (t) => {
      const probed = await startProbed(t, faultyApp, options);
      const { server, journal } = probed;
      const waiting = (count) => until(() => total(server.stats().workers, 'queued') >= count, 'requests to queue');
      const runs = (id) => journal.all('ran', { id }).map(({ worker }) => worker);

      for (const how of ['sync', 'async', 'timer']) {
        t.test(`stuck in ${how} code`, async (t) => {
          // With both workers stuck, requests queue for each. Then one is freed, and has to get them all.
          const held = await stick(t, probed, how, how);
          const freed = await stick(t, probed, `${how}-other`);
          const targets = quick(how, 8);
          const { done } = await scatter(t, server, targets);
          await waiting(8);
          t.equal((await request(server, '/fixed')).text, 'fixed one', 'fixed routes answer meanwhile');
          journal.open(`${how}-other`);
          t.same(
            (await done).map(({ text }) => text),
            targets.map(idOf),
          );
          for (const target of quick(`${how}-new`, 5)) t.equal((await request(server, target)).text, idOf(target));

          journal.open(how);
          t.equal((await held.reply).text, how);
          for (const target of targets) t.same(runs(idOf(target)), [freed.worker], 'each ran once');
        });
      }

      t.test('an async handler does not claim the requests behind it', async (t) => {
        for (const id of ['a', 'b']) await stick(t, probed, id);
        const slow = await scatter(t, server, ['/stuck/async?id=slow']);
        t.teardown(() => journal.open('slow'));
        await waiting(1);
        const { done } = await scatter(t, server, quick('behind', 8));
        await waiting(9);
        for (const id of ['a', 'b']) journal.open(id);
        t.same(
          (await done).map(({ status }) => status),
          Array(8).fill(200),
        );
        t.same(slow.replies, []);
        journal.open('slow');
        await slow.done;
      });

      t.test("a connection's requests move together, and keep their order", async (t) => {
        for (const id of ['c', 'd']) await stick(t, probed, id);
        const clients = await Promise.all(range(4).map(() => connect(t, server)));
        clients.forEach((client, n) =>
          client.write(concat(quick(`pipe${n}-`, 5).map((target) => encodeRequest(target)))),
        );
        await waiting(4);
        journal.open('d');
        for (const [n, client] of clients.entries()) {
          const ids = quick(`pipe${n}-`, 5).map(idOf);
          for (const id of ids) t.equal((await client.reply()).text, id);
          t.same(
            journal
              .all('ran')
              .map(({ id }) => id)
              .filter((id) => ids.includes(id)),
            ids,
          );
        }
      });

      t.test('no request ran twice, once every worker is free again', async (t) => {
        t.ok(server.stats().revoked > 0);
        await server.close();
        const ids = journal.all('ran').map(({ id }) => id);
        t.equal(new Set(ids).size, ids.length);
      });
    });

    t.test('a full ring is not a full queue', async (t) => {
      const probed = await startProbed(t, faultyApp, options);
      const { server, journal } = probed;
      for (const id of ['a', 'b']) await stick(t, probed, id);
      const headers = { Cookie: 'x'.repeat(30_000) };
      const targets = quick('large', 100);
      const done = Promise.all(targets.map((target) => request(server, target, { headers })));
      const arrived = ({ workers, refusals }) => total(workers, 'queued') + refusals;
      await until(() => arrived(server.stats()) === targets.length, 'requests to queue');
      for (const id of ['a', 'b']) journal.open(id);
      t.same(
        (await done).map(({ text }) => text),
        targets.map(idOf),
      );
    });

    t.test('when every queue is full: 503, and the refused never run', async (t) => {
      const probed = await startProbed(t, faultyApp, { ...options, limits: { queue: 2 } });
      const { server, journal } = probed;
      for (const id of ['a', 'b']) await stick(t, probed, id);
      const { replies, done } = await scatter(t, server, quick('q', 20));
      await until(() => replies.length >= 16, 'the refusals');
      for (const { status, headers } of replies)
        t.match({ status, headers }, { status: 503, headers: { 'retry-after': /^\d+$/ } });
      t.equal((await request(server, '/fixed')).text, 'fixed one');

      for (const id of ['a', 'b']) journal.open(id);
      const served = (await done).filter(({ status }) => status === 200).map(({ text }) => text);
      t.ok(served.length > 0, 'what was queued is served');
      t.same(
        journal
          .all('ran')
          .map(({ id }) => id)
          .sort(),
        ['a', 'b', ...served].sort(),
      );
      t.equal(server.stats().refusals, 20 - served.length);
      t.equal((await request(server, '/quick?id=after')).text, 'after');
    });
  },
);

t.test('past limits.inFlight: 503', (t) =>
  underModels(t, ['sped', 'amped'], async (t, { options }) => {
    const { server, journal } = await startProbed(t, faultyApp, { ...options, limits: { inFlight: 2 } });
    const places = 2 * (options.workers ?? 1);
    const held = [];
    while (held.length < places) {
      held.push(request(server, '/held?id=held'));
      await until(() => journal.all('ran').length === held.length);
    }
    t.equal((await request(server, '/quick?id=refused')).status, 503);
    journal.open('held');
    for (const reply of await Promise.all(held)) t.equal(reply.status, 200);
    t.equal((await request(server, '/quick?id=after')).text, 'after');
  }),
);

t.test('stateless TCP connections leave a stuck worker', (t) =>
  underModels(
    t,
    namesOf(({ asymmetric }) => asymmetric),
    async (t, { options }) => {
      const { server, journal } = await startProbed(t, statelessApp, options);
      t.teardown(() => journal.open('stuck'));
      const [stuck, ...others] = await Promise.all(range(7).map(() => connect(t, server)));
      const echo = (id) => Promise.all(others.map((client) => client.write(`${id}\n`).then(() => client.line())));
      await echo('before');
      stuck.write('stuck\n');
      await journal.seen('ran', { id: 'stuck' });
      t.same(await echo('during'), Array(6).fill('during'));
      journal.open('stuck');
      t.equal(await stuck.line(), 'stuck');
      t.equal(journal.all('ran', { id: 'during' }).length, 6);
    },
  ),
);

t.test('what follows the message that ends a stateless connection runs on no other worker', (t) =>
  underModels(t, ['amped'], async (t, { options }) => {
    const { server, journal } = await startProbed(t, statelessApp, options);
    for (const how of ['end', 'destroy']) {
      t.teardown(() => journal.open(how));
      (await connect(t, server)).write(`${how}\nlate\n`);
      await journal.seen('ran', { id: how });
      // The loop takes jobs from a stuck worker after 8 ms.
      await sleep(50);
      journal.open(how);
      await until(() => ['queued', 'inFlight'].every((key) => total(server.stats().workers, key) === 0));
      t.same(journal.all('ran', { id: 'late' }), [], how);
    }
  }),
);

t.test('messages keep their order when there is memory to take back only some', (t) =>
  underModels(t, ['amped'], async (t, { options }) => {
    const limits = { memoryBytes: 4 * MiB, queue: 2000 };
    const { server, journal } = await startProbed(t, statelessApp, { ...options, limits });
    const [first, second, ...clients] = await Promise.all(range(40).map(() => connect(t, server)));
    for (const client of clients) await client.write('open\n').then(() => client.line());
    for (const [id, client] of Object.entries({ stuck: first, 'stuck-too': second })) {
      t.teardown(() => journal.open(id));
      client.write(`${id}\n`);
      await journal.seen('ran', { id });
    }
    const lines = range(50).map(String);
    for (const client of clients) client.write(`${lines.join('\n')}\n`);
    await until(() => total(server.stats().workers, 'queued') === clients.length * lines.length, 'messages to queue');
    const { revoked } = server.stats();
    journal.open('stuck');
    await until(() => server.stats().revoked > revoked, 'messages to be taken back');
    journal.open('stuck-too');
    const expected = `${lines.join('\n')}\n`;
    for (const client of clients) t.equal(String(await client.read(expected.length)), expected);
  }),
);
