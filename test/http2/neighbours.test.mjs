// What one stream does, or what an ordinary client does often, must not cost the others on its connection.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { KiB, MiB, plateau, range, startProbed, underModels } from '../support/index.mjs';
import { app, block, CANCEL, END_HEADERS, field, frame, get, NO_ERROR, rawSession, Type, word } from './support.mjs';

const times = (count, make) => Buffer.concat(range(count).map(make));
const post = (stream, path, ...fields) => frame(Type.headers, END_HEADERS, stream, block(path, 'POST', ...fields));
const streamWindows = (sizeBytes) => Buffer.concat([Buffer.from([0, 4]), word(sizeBytes)]);
const nextText = async (client) => String((await client.next(Type.data)).payload);
const minorVersion = Number(process.versions.nghttp2.split('.')[1]);
const skip = minorVersion >= 67 && 'this nghttp2 ends the connection for a malformed request';
const malformed = field('connection', 'keep-alive');

underModels(t, ['sped', 'amped'], async (t, variant) => {
  const timeouts = { headMs: 1000, writeMs: 0, stallMs: 0 };
  const { server, journal } = await startProbed(t, app, { ...variant.options, http2: true, timeouts });

  await t.test('downloads that are paused hold up no request', async (t) => {
    const file = path.join(t.testdir(), 'film');
    fs.writeFileSync(file, Buffer.alloc(2 * MiB));
    const client = await rawSession(t, server, streamWindows(0));
    client.write(times(12, (n) => get(2 * n + 1, `/file?path=${encodeURIComponent(file)}`)));
    for (let heads = 0; heads < 12; heads++) await client.next(Type.headers);
    client.write(Buffer.concat([get(101, '/'), frame(Type.window, 0, 101, word(KiB))]));
    t.equal(await nextText(client), 'hello');
  });

  await t.test('a malformed head is not taken for one that never ends', { skip }, async (t) => {
    const client = await rawSession(t, server);
    client.write(Buffer.concat([get(1, '/held?id=beside'), get(3, '/', malformed)]));
    t.equal((await client.next(Type.reset)).stream, 3);
    await sleep(2.2 * timeouts.headMs);
    journal.open('beside');
    t.equal(await nextText(client), 'released');
  });

  await t.test('nor is the body that was on its way a flood', { skip }, async (t) => {
    const client = await rawSession(t, server);
    for (const stream of [1, 3]) {
      client.write(post(stream, '/echo', malformed));
      await client.next(Type.reset);
      client.write(times(16, () => frame(Type.data, 0, stream, Buffer.alloc(16 * KiB))));
    }
    client.write(get(5, '/'));
    t.equal(await nextText(client), 'hello');
  });

  await t.test('an upload that has been answered may still end in good order', async (t) => {
    const client = await rawSession(t, server);
    client.write(post(1, '/say/early'));
    let update;
    do update = await client.next(Type.window);
    while (update.stream !== 1);
    t.ok(update.payload.readUInt32BE() > 1_000_000 * KiB, 'its window opens before the reply ends');
    t.equal(await nextText(client), 'early');
  });

  await t.test('a client may reset every stream that it is done with', async (t) => {
    const client = await rawSession(t, server);
    let replies = 0;
    for (const round of range(20)) {
      const numberOf = (n) => 200 * round + 2 * n + 1;
      client.write(times(100, (n) => get(numberOf(n), '/fixed')));
      while (replies < 100 * (round + 1)) replies += (await nextText(client)) === 'fixed';
      client.write(times(100, (n) => frame(Type.reset, 0, numberOf(n), word(CANCEL))));
    }
    t.equal(replies, 2000);
  });

  await t.test('and answer every frame with window updates, however late', async (t) => {
    const client = await rawSession(t, server);
    for (const round of range(10)) {
      client.write(times(100, (n) => get(200 * round + 2 * n + 1, '/fixed')));
      for (let replies = 0; replies < 100; replies++) await client.next(Type.data);
    }
    client.write(times(1000, (n) => Buffer.concat([0, 2 * n + 1].map((to) => frame(Type.window, 0, to, word(5))))));
    client.write(get(2001, '/'));
    t.equal(await nextText(client), 'hello');
  });

  await t.test('deadlines', async (t) => {
    const timeouts = { idleMs: 1000, handlerMs: 2000, writeMs: 0, stallMs: 0 };
    const { server, journal } = await startProbed(t, app, { ...variant.options, http2: true, timeouts });

    await t.test('that of a handler holds beside a download that fills the socket', async (t) => {
      const client = await rawSession(t, server, streamWindows(2 ** 30));
      client.socket.pause();
      client.write(Buffer.concat([frame(Type.window, 0, 0, word(2 ** 30)), get(1, `/stream?id=all&bytes=${2 ** 30}`)]));
      await journal.seen('produced', { id: 'all' });
      await plateau(() => journal.all('produced', { id: 'all' }).length);
      client.write(get(3, '/held?id=late'));
      t.ok(await journal.seen('aborted', { id: 'late' }));
      t.same(journal.all('finished', { id: 'all' }), []);
      journal.open('late');
      client.destroy();
    });

    await t.test('a handler that has replied, and keeps a body unread, does not keep its stream', async (t) => {
      // The other server is replacing its worker, for which it would say goodbye at any time.
      const options = { ...variant.options, http2: true, timeouts: { idleMs: 1000, bodyMs: 1000 } };
      const { server } = await startProbed(t, app, options);
      const client = await rawSession(t, server);
      client.write(Buffer.concat([post(1, '/first-piece'), frame(Type.data, 0, 1, Buffer.from('piece'))]));
      t.equal(await nextText(client), 'piece');
      t.equal((await client.next(Type.reset)).payload.readUInt32BE(), NO_ERROR);
      t.equal((await client.next(Type.goaway)).payload.readUInt32BE(4), NO_ERROR);
    });
  });
});
