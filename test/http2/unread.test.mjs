// A connection that is full of streams, none of whose replies are read yet.
import { once } from 'node:events';
import { buffer } from 'node:stream/consumers';
import t from 'tap';
import { eachServer, KiB, MiB, plateau, range, startProbed, underModels, until, within } from '../support/index.mjs';
import { app, ask, block, END_HEADERS, END_STREAM, frame, get, rawSession, session, Type, word } from './support.mjs';

const MAX_STREAMS = 128;
const REFUSED_STREAM = 7;
const options = { http2: true, timeouts: { stallMs: 0 } };
const times = (count, make) => Buffer.concat(range(count).map(make));
const shutWindows = Buffer.concat([Buffer.from([0, 4]), word(0)]);

eachServer(t, app, options, async (t, { server }) => {
  for (const [path, sizeBytes] of [
    ['/mebibyte/streamed', MiB],
    ['/mebibyte/whole', MiB],
    ['/large', 200_000],
  ]) {
    await t.test(`a client may await every head of ${path} before it reads`, async (t) => {
      const client = await session(t, server, { maxSessionMemory: 100 });
      const streams = [];
      // One by one, so that each request comes when the replies before it are already waiting.
      for (const count of range(MAX_STREAMS)) {
        if (count === MAX_STREAMS - 1) t.equal((await ask(client, '/')).text, 'hello');
        streams.push(client.request({ ':path': path }));
        await within(once(streams[count], 'response'), `head ${count}`);
      }
      const heldBytes = await plateau(() => server.stats().bufferBytes);
      t.ok(heldBytes <= MAX_STREAMS * 400 * KiB, `the loop holds ${heldBytes} bytes`);
      const sizes = [];
      for (const stream of streams.reverse()) sizes.push((await within(buffer(stream), 'a body')).length);
      t.same(new Set(sizes), new Set([sizeBytes]));
      await until(() => server.stats().bufferBytes === 0);
    });
  }
});

underModels(t, ['sped', 'amped'], async (t, variant) => {
  await t.test('a stream past the limit is refused alone', async (t) => {
    const { server } = await startProbed(t, app, { ...variant.options, ...options });
    t.equal((await session(t, server)).remoteSettings.maxConcurrentStreams, MAX_STREAMS);
    const client = await rawSession(t, server);
    const numberOf = (n) => 2 * n + 1;
    client.write(times(MAX_STREAMS + 3, (n) => frame(Type.headers, END_HEADERS, numberOf(n), block('/echo', 'POST'))));
    for (const n of range(3)) {
      const { stream, payload } = await client.next(Type.reset);
      t.same([stream, payload.readUInt32BE()], [numberOf(MAX_STREAMS + n), REFUSED_STREAM]);
    }
    client.write(times(MAX_STREAMS + 3, (n) => frame(Type.data, END_STREAM, numberOf(n), Buffer.from(`${n}`))));
    const echoed = new Set();
    while (echoed.size < MAX_STREAMS) echoed.add(Number(String((await client.next(Type.data)).payload)));
    t.same(echoed, new Set(range(MAX_STREAMS)), 'the others are answered');
    client.write(get(1001, '/'));
    t.equal(String((await client.next(Type.data)).payload), 'hello', 'and their places are free again');
  });

  await t.test('connections that read nothing stay within memoryBytes, and others are served', async (t) => {
    const limits = { memoryBytes: 48 * MiB };
    const { server } = await startProbed(t, app, { ...variant.options, ...options, limits });
    const bystander = await session(t, server);
    for (let count = 0; count < 4; count++) {
      const client = await rawSession(t, server, shutWindows);
      client.write(times(MAX_STREAMS, (n) => get(2 * n + 1, '/mebibyte/streamed')));
      await client.next(Type.headers);
      t.ok((await plateau(() => server.stats().bufferBytes)) <= limits.memoryBytes);
      t.equal((await ask(bystander, '/')).text, 'hello');
    }
  });
});
