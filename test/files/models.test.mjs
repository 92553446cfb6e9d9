// What involves the loop, under every model.
import fs from 'node:fs';
import t from 'tap';
import { concat, connect, digest, eachModel, encodeRequest, MiB, outcome, request, until } from '../support/index.mjs';
import { certificates, secureClient } from '../tls/support.mjs';
import { large, medium, small, startSite } from './site.mjs';

/** More than a socket's buffers hold, and sparse. */
const HUGE = 64 * MiB;
/** So that a client that pauses holds a file up. */
const socket = { sendBufferBytes: 128 * 1024 };

await eachModel(t, async (t, { options }) => {
  const { server, at } = await startSite(t, { ...options, socket }, { 'public/huge.bin': '', 'public/empty': '' });

  t.test('pipelined replies keep their order', async (t) => {
    const cases = [
      ['/static/large.bin', {}, large],
      ['/plain', {}, 'plain'],
      ['/static/medium.png', {}, medium],
      ['/static/large.bin', { method: 'HEAD' }, ''],
      ['/static/medium.png', { headers: { Range: 'bytes=5-7' } }, medium.subarray(5, 8)],
      ['/static/a.txt', {}, small],
      ['/static/missing', {}, 'Not Found'],
      ['/staged', {}, large],
      ['/static/empty', {}, ''],
      [
        '/static/large.bin',
        { headers: { Range: `bytes=${MiB - 1}-${2 * MiB}` } },
        large.subarray(MiB - 1, 2 * MiB + 1),
      ],
      ['/fixed', {}, small],
    ];
    const client = await connect(t, server);
    // The second time, they come from the cache. A FIN behind them changes nothing.
    for (const send of ['write', 'end']) {
      client[send](concat(cases.map(([target, options]) => encodeRequest(target, options))));
      const bodies = [];
      for (const [, options] of cases) bodies.push(digest((await client.reply(options)).body));
      t.same(
        bodies,
        cases.map(([, , body]) => digest(body)),
      );
    }
    t.equal(await client.closed(), '');
  });

  t.test('a file that shrinks on its way ends its connection, and no other', async (t) => {
    t.capture(console, 'error');
    fs.truncateSync(at('public/huge.bin'), HUGE);
    const client = await connect(t, server);
    client.send('/static/huge.bin');
    t.equal((await client.head()).headers['content-length'], String(HUGE));
    fs.truncateSync(at('public/huge.bin'), 10);
    t.ok((await client.rest()).length < HUGE);
    t.equal((await request(server, '/static/a.txt')).status, 200);
  });

  t.test('a client that leaves frees what it held', async (t) => {
    fs.writeFileSync(at('public/left.bin'), '');
    fs.truncateSync(at('public/left.bin'), HUGE);
    const client = await connect(t, server);
    for (const name of ['left.bin', 'medium.png', 'left.bin']) client.send(`/static/${name}`);
    await client.head();
    client.reset();
    const idle = ({ workers, bufferBytes }) => workers.every(({ inFlight }) => inFlight === 0) && bufferBytes === 0;
    await t.resolves(until(() => idle(server.stats())));
  });

  t.test('a download outlasts a reload', async (t) => {
    const client = await connect(t, server);
    client.socket.pause();
    const before = server.stats().requests;
    client.send('/static/large.bin');
    await until(() => server.stats().requests > before);
    await server.reload();
    client.socket.resume();
    t.equal(digest((await client.reply()).body), digest(large));
  });
});

t.test('what a worker has handed to the loop outlasts the worker', async (t) => {
  t.capture(console, 'error');
  const window = large.subarray(0, MiB);
  const options = { model: 'amped', workers: 1, socket: { sendBufferBytes: 4096 } };
  const { server } = await startSite(t, options, { 'public/window.bin': window });
  const client = await connect(t, server);
  client.socket.pause();
  client.send('/static/window.bin');
  await until(() => server.stats().requests === 1);
  t.equal(await outcome(request(server, '/exit')), 500);
  await until(async () => (await request(server, '/static/medium.png')).status === 200);
  t.ok(server.stats().bufferBytes > 0, 'part of it is still with the loop');
  client.socket.resume();
  t.equal(digest((await client.reply()).body), digest(window));
});

t.test('under TLS, where the loop reads the file itself', async (t) => {
  const { ca, own } = certificates(t);
  const options = { model: 'amped', workers: 1, tls: own.identity, socket: { sendBufferBytes: 4096 } };
  const { server, at } = await startSite(t, options, { 'public/window.bin': '' });
  const client = await secureClient(t, server, { ca });
  client.write(concat(['medium.png', 'a.txt', 'medium.png'].map((name) => encodeRequest(`/static/${name}`))));
  for (const bytes of [medium, small, medium]) t.equal(digest((await client.reply()).body), digest(bytes));

  // One window, so that it is the loop that finds the file short, and not the reading ahead.
  fs.truncateSync(at('public/window.bin'), MiB);
  const slow = await secureClient(t, server, { ca });
  slow.socket.pause();
  slow.send('/static/window.bin');
  await until(() => server.stats().requests === 4);
  fs.truncateSync(at('public/window.bin'), 10);
  slow.socket.resume();
  t.ok((await slow.rest()).length < MiB, 'a truncated file ends the connection');
  t.same((await client.request('/static/a.txt')).body, small);
});
