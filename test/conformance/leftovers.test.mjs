// What a handler leaves behind holds nothing up, and loses nothing.
import { getEventListeners } from 'node:events';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { subscribe } from 'pentaloop';
import t from 'tap';
import { connect, digest, eachServer, MiB, noise, request, start, until } from '../support/index.mjs';

const app = new URL('apps/leftovers.mjs', import.meta.url);

await t.test('under each model', (t) =>
  eachServer(t, app, { timeouts: { idleMs: 600_000 } }, async (t, { server, journal, variant }) => {
    const body = noise(8 * MiB);

    await t.test('an abandoned iterator does not hold up its connection', async (t) => {
      const client = await connect(t, server);
      for (const target of ['/abandon', '/abandon-and-forward']) {
        t.equal((await client.request(target, { body })).text, 'replied', target);
        t.equal((await client.request('/')).text, 'hello');
      }
    });

    await t.test('one that has only paused gets every byte', async (t) => {
      const client = await connect(t, server);
      await client.request('/resume', { body });
      t.equal((await client.request('/')).text, 'hello');
      journal.open('resume');
      t.equal((await journal.seen('resumed')).digest, digest(body));
    });

    await t.test('a read that begins after the reply never gives a part for the whole', async (t) => {
      const client = await connect(t, server);
      for (const way of ['text', 'bytes', 'json', 'body']) {
        client.send(`/late/${way}`, { method: 'POST', headers: { 'Content-Length': 6 } });
        client.write('123');
        await client.reply();
        client.write('456');
        journal.open(way);
        t.equal((await journal.seen('read', { way })).code, 'ERR_BODY_USED', way);
      }
    });

    async function visit(t, kind, id = kind) {
      const client = await connect(t, server);
      client.send(`/events/${kind}/${id}`);
      await journal.seen('waiting', { id });
      client.destroy();
    }

    await t.test('a subscription ends with the reply that reads it', async (t) => {
      for (const kind of ['inside', 'given']) {
        await visit(t, kind);
        t.ok(await journal.seen('finished', { id: kind }), kind);
      }
    });

    await t.test('one with a signal of its own lives on', async (t) => {
      await visit(t, 'sharing');
      await journal.seen('finished', { id: 'sharing' });
      await request(server, '/publish/sharing');
      t.equal((await journal.seen('heard')).value, 'news');
    });

    if (variant.model !== 'sped') return;
    await t.test('a worker that has met a subscription after an await follows the next to its reply', async (t) => {
      await visit(t, 'awaiting', 'first');
      // A Readable runs its generator ahead of the reply, which comes to the same.
      for (const kind of ['awaiting', 'readable']) {
        await visit(t, kind);
        t.ok(await journal.seen('finished', { id: kind }), kind);
      }
    });
  }),
);

t.test('a subscription that is dropped unread ends', async (t) => {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  await start(t, { http: () => 'hello' });
  const { signal } = new AbortController();
  subscribe('topic', { signal });
  t.equal(getEventListeners(signal, 'abort').length, 1);
  t.ok(await until(() => (collect(), getEventListeners(signal, 'abort').length === 0)));
});
