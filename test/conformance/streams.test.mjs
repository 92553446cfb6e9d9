import { Readable } from 'node:stream';
import t from 'tap';
import { connect, digest, eachServer, MiB, noise, outcome, request, start } from '../support/index.mjs';
import { httpApp } from './apps/index.mjs';

eachServer(t, httpApp, {}, (t, { server, journal }) => {
  async function openEvents(t, id) {
    const client = await connect(t, server);
    client.send(`/events?id=${id}`);
    t.has(await client.head(), { status: 200, headers: { 'content-type': 'text/event-stream' } });
    t.equal(String(await client.chunk()), 'data: first\n\n');
    return client;
  }

  t.test('every kind of stream, in which an empty piece ends nothing', async (t) => {
    const client = await connect(t, server);
    for (const kind of ['generator', 'nodeStream', 'webStream', 'responseStream']) {
      t.equal((await client.request(`/reply/${kind}`)).text, 'one twö three', kind);
    }
    t.equal((await client.request('/stream?bytes=0')).text, '');
    t.equal(digest((await client.request(`/stream?bytes=${5 * MiB + 1}`)).body), digest(noise(5 * MiB + 1)));
  });

  t.test('an event is sent when it is yielded', async (t) => {
    const client = await openEvents(t, 'live');
    journal.open('live');
    t.equal(String(await client.chunk()), 'data: last\n\n');
    t.equal(await client.chunk(), null);
    t.equal((await client.request('/')).text, 'hello');
  });

  for (const leave of ['reset', 'end']) {
    t.test(`an event stream is aborted by the client's ${leave}`, async (t) => {
      (await openEvents(t, leave))[leave]();
      t.equal((await journal.seen('woken', { id: leave })).aborted, true);
    });
  }

  t.test('a generator is finished when its client has gone', async (t) => {
    const client = await connect(t, server);
    client.send(`/stream?id=endless&bytes=${2 ** 40}`);
    await client.head();
    client.reset();
    t.ok(await journal.seen('finished', { id: 'endless' }));
  });

  t.test('a stream that throws does not look complete', async (t) => {
    const client = await connect(t, server);
    client.send('/broken-stream?id=broken');
    await client.head();
    t.equal(String(await client.chunk()), 'first');
    journal.open('broken');
    t.equal(await outcome(client.chunk().then(() => ({ status: 'a chunk' }))), 'closed');
    t.equal(server.stats().restarts, 0);
  });

  t.test('both directions at once', async (t) => {
    const client = await connect(t, server);
    client.send('/pipe', { method: 'POST', headers: { 'Transfer-Encoding': 'chunked' } });
    client.write('1\r\na\r\n');
    await client.head();
    t.equal(String(await client.chunk()), 'a');
    client.write('1\r\nb\r\n');
    t.equal(String(await client.chunk()), 'b');
    client.write('0\r\n\r\n');
    t.equal(await client.chunk(), null);
    const body = noise(6 * MiB);
    t.equal(digest((await request(server, '/pipe', { body })).body), digest(body));
  });
});

t.test('the stream of a reply that is refused is destroyed', async (t) => {
  for (const replyOf of [
    (body) => ({ headers: { 'Content-Disposition': 'inline; filename="€"' }, body }),
    (body) => body,
  ]) {
    const body = Readable.from(['text']);
    const server = await start(t, { http: () => replyOf(body), error: () => ({ status: 500 }) });
    t.same([(await request(server, '/')).status, body.destroyed], [500, true]);
  }
});
