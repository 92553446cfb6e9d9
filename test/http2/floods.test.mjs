import t from 'tap';
import { KiB, MiB, plateau, range, startProbed, underModels, until } from '../support/index.mjs';
import { app, ask, block, CALM_DOWN, CANCEL, END_HEADERS, END_STREAM, field, frame, get } from './support.mjs';
import { rawSession, session, Type, word } from './support.mjs';

const times = (count, make) => Buffer.concat(range(count).map(make));
const post = (stream, path) => frame(Type.headers, END_HEADERS, stream, block(path, 'POST'));
const setting = (id, value) => Buffer.concat([Buffer.from([0, id]), word(value)]);
const closedWindows = setting(4, 0);

const floods = {
  resets: () =>
    times(5000, (n) => Buffer.concat([get(2 * n + 1, '/sleep?ms=20'), frame(Type.reset, 0, 2 * n + 1, word(CANCEL))])),
  'resets that the server is made to send': () =>
    times(5000, (n) =>
      Buffer.concat([get(2 * n + 1, '/sleep?ms=20'), frame(Type.window, 0, 2 * n + 1, word(2 ** 31 - 1))]),
    ),
  'streams past the limit': () => times(5000, (n) => post(2 * n + 1, '/echo')),
  pings: () => times(5000, () => frame(Type.ping, 0, 0, Buffer.alloc(8))),
  settings: () => times(5000, () => frame(Type.settings, 0, 0)),
  priorities: () => times(30_000, (n) => frame(Type.priority, 0, 2 * n + 1, Buffer.alloc(5))),
  'window updates': () => times(5000, () => frame(Type.window, 0, 0, word(1))),
  'empty data': () => Buffer.concat([post(1, '/echo'), times(5000, () => frame(Type.data, 0, 1))]),
  'unknown frames': () => times(60_000, () => frame(0xee, 0, 0)),
  'empty continuations': () =>
    Buffer.concat([frame(Type.headers, 0, 1, block('/')), times(5000, () => frame(Type.continuation, 0, 1))]),
  'full continuations': () =>
    Buffer.concat([
      frame(Type.headers, 0, 1, block('/')),
      times(100, () => frame(Type.continuation, 0, 1, field('x', 'y'.repeat(16_000)))),
    ]),
  'a header bomb': () => get(1, '/', field('x', 'y'.repeat(4000), true), Buffer.alloc(10_000, 0xbe)),
  'heads that are too large': () =>
    Buffer.concat([
      get(1, '/', field('x', 'y'.repeat(4000), true)),
      times(100, (n) => get(2 * n + 3, '/', Buffer.alloc(20, 0xbe))),
    ]),
};

underModels(t, ['sped', 'amped'], async (t, variant) => {
  const { server } = await startProbed(t, app, { ...variant.options, http2: true });
  const bystander = await session(t, server);

  for (const [name, bytesOf] of Object.entries(floods)) {
    await t.test(name, async (t) => {
      const { requests } = server.stats();
      const client = await rawSession(t, server);
      client.write(bytesOf());
      t.equal((await ask(bystander, '/')).text, 'hello');
      const { payload } = await client.next(Type.goaway);
      // The library has limits of its own, some of which are met first.
      t.ok([1, 2, 3, CALM_DOWN].includes(payload.readUInt32BE(4)), `GOAWAY with ${payload.readUInt32BE(4)}`);
      await client.rest();
      t.ok(server.stats().requests - requests < 300);
      await until(() => server.stats().bufferBytes === 0);
    });
  }

  await t.test('a window that never opens', async (t) => {
    const client = await rawSession(t, server, closedWindows);
    client.write(times(128, (n) => get(2 * n + 1, '/large')));
    const heldBytes = await plateau(() => server.stats().bufferBytes);
    t.ok(heldBytes > MiB && heldBytes < 128 * 256 * KiB, `holds ${heldBytes} bytes`);
    t.equal((await ask(bystander, '/')).text, 'hello');
    client.write(Buffer.concat([frame(Type.settings, 0, 0, setting(4, MiB)), frame(Type.window, 0, 0, word(2 ** 30))]));
    let [ended, sizeBytes] = [0, 0];
    while (ended < 128) {
      const { flags, payload } = await client.next(Type.data);
      [ended, sizeBytes] = [ended + (flags & END_STREAM), sizeBytes + payload.length];
    }
    t.equal(sizeBytes, 128 * 200_000, 'and all comes once it does');
  });

  await t.test('deadlines', async (t) => {
    const timeouts = { headMs: 1000, bodyMs: 300, writeMs: 300, idleMs: 1500, handlerMs: 5000 };
    const { server, journal } = await startProbed(t, app, { ...variant.options, http2: true, timeouts });
    const cases = {
      async 'a stream whose window stays shut is reset'() {
        const client = await rawSession(t, server, closedWindows);
        client.write(get(1, `/stream?id=shut&bytes=${1024 * KiB * KiB}`));
        await journal.seen('finished', { id: 'shut' });
        return [(await client.next(Type.reset)).payload.readUInt32BE(), CANCEL];
      },
      async 'a body that stalls is a 408'() {
        const client = await rawSession(t, server);
        client.write(post(1, '/echo'));
        return [String((await client.next(Type.data)).payload), 'Request Timeout'];
      },
      async 'a handler that overruns is a 504, and the connection goes on'() {
        const client = await session(t, server);
        const { status } = await ask(client, '/sleep?ms=7000');
        return [
          [status, (await ask(client, '/fixed')).text],
          [504, 'fixed'],
        ];
      },
      async 'a head that never ends ends the connection'() {
        const client = await rawSession(t, server);
        client.write(frame(Type.headers, 0, 1, block('/')));
        return [(await client.next(Type.goaway)).payload.readUInt32BE(4), CALM_DOWN];
      },
      async 'an idle connection is sent away, whatever it pings'() {
        const client = await rawSession(t, server);
        const pings = setInterval(() => client.write(frame(Type.ping, 0, 0, Buffer.alloc(8))), 100);
        const { payload } = await client.next(Type.goaway).finally(() => clearInterval(pings));
        await client.rest();
        return [payload.readUInt32BE(4), 0];
      },
    };
    await Promise.all(Object.entries(cases).map(async ([name, run]) => t.strictSame(...(await run()), name)));
  });
});
