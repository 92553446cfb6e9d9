import { once } from 'node:events';
import t from 'tap';
import { digest, eachServer, KiB, MiB, noise, plateau, range, request, until } from '../support/index.mjs';
import { app, ask, CANCEL, field, get, rawSession, session, Type } from './support.mjs';

const options = { http2: true, limits: { bodyBytes: 4 * MiB, headerBytes: 4 * KiB }, timeouts: { stallMs: 0 } };

eachServer(t, app, options, async (t, { server, journal, variant }) => {
  const client = await session(t, server);

  t.test('both versions share the port', async (t) => {
    t.same([(await ask(client, '/version')).text, (await request(server, '/version')).text], ['2.0', '1.1']);
  });

  t.test('the authority is the host, cookies are joined, and what is about one hop is left out', async (t) => {
    const { text } = await ask(client, '/head/', { ':authority': 'example.test', cookie: ['a=1', 'b=2'] });
    t.strictSame(JSON.parse(text).headers, { host: 'example.test', cookie: 'a=1; b=2' });
    t.equal((await ask(client, '/', { ':authority': 'a.test', host: 'b.test' })).status, 400);
    const { headers } = await ask(client, '/hop');
    t.same([headers['x-kept'], Object.keys(headers).sort()], ['a', [':status', 'content-length', 'date', 'x-kept']]);
  });

  t.test('many streams at once, each with its own bytes', async (t) => {
    const sizes = range(300).map((n) => (n * 7919) % (n % 10 ? 3000 : 400_000));
    const replies = await Promise.all(sizes.map((size) => ask(client, '/echo', { body: noise(size) })));
    t.same(
      replies.map(({ body }) => digest(body)),
      sizes.map((size) => digest(noise(size))),
    );
  });

  t.test('a slow stream delays no other', async (t) => {
    const slow = ask(client, variant.asymmetric ? '/block?id=slow' : '/held?id=slow');
    await journal.seen(variant.asymmetric ? 'blocked' : 'held', { id: 'slow' });
    t.same(new Set(await Promise.all(range(20).map(async () => (await ask(client, '/')).text))), new Set(['hello']));
    journal.open('slow');
    t.equal((await slow).status, 200);
  });

  t.test('nor does one whose reply or body is not read', async (t) => {
    const down = client.request({ ':path': `/stream?id=down&bytes=${2 ** 40}` }).pause();
    const up = ask(client, '/digest-held?id=up', { body: noise(3 * MiB) });
    await Promise.all([journal.seen('produced', { id: 'down' }), journal.seen('held', { id: 'up' })]);
    t.ok((await plateau(() => journal.all('produced', { id: 'down' }).length)) < 8);
    t.ok(server.stats().bufferBytes < MiB);
    t.equal(digest((await ask(client, '/pipe', { body: noise(MiB) })).body), digest(noise(MiB)));
    journal.open('up');
    t.equal((await up).text, digest(noise(3 * MiB)));
    down.close(CANCEL);
    t.ok(await journal.seen('finished', { id: 'down' }));
    await until(() => server.stats().bufferBytes === 0);
  });

  t.test('a reset aborts the signal, and counts as no reply', async (t) => {
    const { statuses } = server.stats();
    const stream = client.request({ ':path': '/held?id=reset' });
    await journal.seen('held', { id: 'reset' });
    stream.close(CANCEL);
    t.ok(await journal.seen('aborted', { id: 'reset' }));
    journal.open('reset');
    t.equal((await ask(client, '/')).text, 'hello');
    t.equal(server.stats().statuses['5xx'], statuses['5xx']);
  });

  t.test('a limit costs only its stream', async (t) => {
    const body = Buffer.alloc(4 * MiB + 1);
    t.equal((await ask(client, '/digest', { body, 'content-length': body.length })).status, 413);
    t.equal((await ask(client, '/digest', { body })).status, 413, 'with no length');
    const raw = await rawSession(t, server);
    raw.write(Buffer.concat([get(1, '/noted?id=large', field('x-pad', 'p'.repeat(5000))), get(3, '/')]));
    const bodies = [await raw.next(Type.data), await raw.next(Type.data)].map(({ payload }) => String(payload));
    t.same([bodies, journal.all('ran', { id: 'large' })], [['Request Header Fields Too Large', 'hello'], []]);
  });

  t.test('an upload that nobody reads is stopped, after its whole reply', async (t) => {
    const stream = client.request({ ':method': 'POST', ':path': '/large/../say' });
    stream.write(Buffer.alloc(2 * MiB));
    const [[head]] = await Promise.all([once(stream.resume(), 'response'), once(stream, 'end')]);
    await until(() => stream.closed);
    t.same([head[':status'], stream.rstCode], [404, 0]);
  });

  t.test('many requests without a body in their replies are no flood', async (t) => {
    for (const round of range(12)) {
      const replies = await Promise.all(range(120).map(() => ask(client, '/status/204', { body: '' })));
      t.same(new Set(replies.map(({ status }) => status)), new Set([204]), `round ${round}`);
    }
  });
});
