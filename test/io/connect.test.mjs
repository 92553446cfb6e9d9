import dns from 'node:dns';
import { once } from 'node:events';
import { isIP } from 'node:net';
import { Worker } from 'node:worker_threads';
import fc from 'fast-check';
import { connect } from 'pentaloop/io';
import t from 'tap';
import { concat, digest, MiB, noise, writeCut } from '../support/bytes.mjs';
import { cutPoints, holds } from '../support/property.mjs';
import { isPending, plateau, until } from '../support/until.mjs';
import { collector, echo, host, peer, refusingAddress, script, socketPath } from './peers.mjs';

/** A socket, and the peer's end of it. */
async function pair(t, onSocket) {
  const { address, sockets } = await peer(t, onSocket);
  const socket = await connect(address);
  t.teardown(() => socket.destroy());
  return [socket, await until(() => sockets[0])];
}

t.test('IPv4, IPv6, names and Unix sockets', async (t) => {
  const v4 = (await peer(t, echo)).address;
  const local = (await peer(t, echo, { path: socketPath(t) })).address;
  const v6 = await peer(t, echo, { host: '::1', port: 0 }).catch(() => undefined);
  const addresses = [v4, { port: v4.port }, { ...v4, host: 'localhost' }, local];
  if (v6) addresses.push(v6.address, { ...v6.address, host: '[::1]' });
  else t.pass('IPv6', { skip: 'this machine has no ::1' });
  for (const address of addresses) {
    const socket = await connect(address);
    await socket.end('héllo');
    t.equal(String(await socket.readExactly(6)), 'héllo', JSON.stringify(address));
    t.equal(await socket.read(), null);
  }
});

t.test('with a resolver that the test controls', async (t) => {
  const { port } = await refusingAddress(t);
  const { lookup } = dns;
  t.teardown(() => (dns.lookup = lookup));
  const named = { host: 'two.test', port };

  if (await peer(t, echo, { host: '::1', port }).catch(() => false)) {
    dns.lookup = (name, options, done) =>
      done(
        null,
        [host, '::1'].map((address) => ({ address, family: isIP(address) })),
      );
    const socket = await connect(named);
    await socket.end('x');
    t.equal(String(await socket.read()), 'x', 'the next address is tried when one refuses');
  }

  dns.lookup = (name, options, done) => done(Object.assign(new Error('unknown'), { code: 'ENOTFOUND' }));
  await t.rejects(connect(named), { code: 'ENOTFOUND' });
  dns.lookup = () => {};
  await t.rejects(connect({ ...named, timeoutMs: 10 }), { code: 'ETIMEDOUT' });
});

t.test('failures to connect have their system codes', async (t) => {
  const address = await refusingAddress(t);
  await t.rejects(connect(address), { code: 'ECONNREFUSED', message: `connect ECONNREFUSED ${host}:${address.port}` });
  await t.rejects(connect({ path: socketPath(t) }), { code: 'ENOENT' });
  await t.rejects(connect({ path: socketPath(t) + 'x'.repeat(200) }), { code: 'ENAMETOOLONG' });
  await t.rejects(connect({ ...address, signal: AbortSignal.abort('why') }), { code: 'ABORT_ERR', cause: 'why' });
});

t.test('bad arguments are named, and leave the socket usable', async (t) => {
  const [socket] = await pair(t, echo);
  const calls = [
    [() => connect(), /options of connect/],
    [() => connect({ host }), /port must be an integer/],
    [() => connect({ host, port: 70_000 }), /port must be an integer/],
    [() => connect({ host, path: socketPath(t) }), /path must be left out/],
    [() => connect({ path: socketPath(t), timeout: 5 }), /no option "timeout"/],
    [() => socket.read(5), /options of read/],
    [() => socket.read({ timeoutMs: -1 }), /timeoutMs/],
    [() => socket.readExactly(1.5), /size/],
    [() => socket.readUntil(''), /delimiter/],
    [() => socket.write(42), /string or a Uint8Array/],
  ];
  for (const [call, message] of calls) await t.rejects(call(), { code: 'ERR_INVALID_OPTION', message });
  await socket.write('fine\n');
  t.equal(String(await socket.readUntil('\n')), 'fine');
});

t.test('reads give the same results however the bytes are cut', async (t) => {
  const [socket, remote] = await pair(t);
  const part = fc.tuple(fc.constantFrom('\n', '\r\n', '--é--', undefined), fc.stringMatching(/^[a-c\r]{0,30}z$/));
  await holds(t, 40, [fc.array(part, { minLength: 1, maxLength: 8 }), cutPoints], async (parts, points) => {
    const sent = writeCut(remote, concat(parts.map(([delimiter = '', text]) => text + delimiter)), points);
    const results = [];
    for (const [end, text] of parts)
      results.push(await (end ? socket.readUntil(end) : socket.readExactly(text.length)));
    await sent;
    return results.every((result, i) => String(result) === parts[i][1]);
  });
});

t.test('strings of every length around the native buffer arrive whole', async (t) => {
  const [socket] = await pair(t, echo);
  const texts = Array.from({ length: 16 }, (_, i) => `${'x'.repeat(1012 + i)}😀`);
  const echoed = [];
  for (const text of texts) {
    await socket.write(text);
    echoed.push(String(await socket.readExactly(Buffer.byteLength(text))));
  }
  t.same(echoed, texts);
});

t.test('large writes keep their order, awaited or not', async (t) => {
  const [socket] = await pair(t, echo);
  const bytes = noise(12 * MiB);
  const text = 'é'.repeat(MiB);
  const expected = digest(concat(bytes, text, 'end'));
  socket.write(bytes);
  bytes.fill(0);
  socket.write(text);
  const ended = socket.end('end');
  t.equal(digest(await socket.readExactly(14 * MiB + 3)), expected);
  await ended;
  t.equal(await socket.read(), null);
  await t.rejects(socket.write('late'), { code: 'EPIPE' });
});

t.test('a read that fails consumes nothing', async (t) => {
  const [socket, remote] = await pair(t);
  remote.write('abcdef');
  await t.rejects(socket.readExactly(7, { timeoutMs: 20 }), { code: 'ETIMEDOUT' });
  await t.rejects(socket.readUntil('\n', { maxBytes: 5 }), { code: 'ERR_FRAME_TOO_LARGE' });
  const controller = new AbortController();
  const waiting = socket.readUntil('\n', { signal: controller.signal });
  await t.rejects(socket.read(), { code: 'ERR_SOCKET_BUSY' });
  controller.abort();
  await t.rejects(waiting, { name: 'AbortError', code: 'ABORT_ERR' });
  remote.end('\nrest');
  t.equal(String(await socket.readUntil('\n', { maxBytes: 6 })), 'abcdef');
  await t.rejects(socket.readUntil('\n'), { code: 'ERR_UNEXPECTED_END' });
  await t.rejects(socket.readExactly(5), { code: 'ERR_UNEXPECTED_END' });
  t.equal(String(await socket.read()), 'rest');
  t.equal(await socket.read(), null);
});

t.test('a reset, or destroy(), rejects what waits', async (t) => {
  const [reset, remote] = await pair(t);
  const reading = reset.read();
  remote.resetAndDestroy();
  await t.rejects(reading, { code: 'ECONNRESET' });
  reset.write('not awaited, and no unhandled rejection');
  await t.rejects(reset.write('x'), { code: 'ECONNRESET' });

  const [socket] = await pair(t);
  const waiting = [socket.read(), socket.write(Buffer.alloc(32 * MiB))];
  socket.destroy();
  await Promise.all(waiting.map((promise) => t.rejects(promise, { code: 'ERR_SOCKET_CLOSED' })));
});

t.test('a peer that does not read holds writes back', async (t) => {
  const [socket] = await pair(t);
  const writing = socket.write(Buffer.alloc(32 * MiB), { timeoutMs: 100 });
  await t.rejects(writing, { code: 'ETIMEDOUT' });
  await t.rejects(socket.read(), { code: 'ETIMEDOUT' }, 'half a write closes the socket');

  const [flooded] = await pair(t);
  t.ok(await isPending(flooded.write(Buffer.alloc(96 * MiB))));
  await t.rejects(flooded.write('more'), { code: 'ERR_WRITE_BACKLOG' });
});

t.test('a socket that is not read holds its peer back', async (t) => {
  const [socket, remote] = await pair(t);
  const bytes = noise(32 * MiB);
  remote.end(bytes);
  t.ok((await plateau(() => remote.writableLength, 100)) > 0);
  t.equal(digest(await socket.readExactly(bytes.length)), digest(bytes));
});

t.test('a loop of writes that never wait still lets the event loop turn', async (t) => {
  const [socket] = await pair(t);
  let turned = false;
  setImmediate(() => (turned = true));
  for (let i = 0; i < 100; i++) await socket.write('x');
  t.ok(turned);
});

t.test('a script lives while it waits, and no longer', async (t) => {
  const { address } = await peer(t, (socket) => setTimeout(() => socket.write('late'), 50));
  const source = `console.log(String(await (await io.connect(${JSON.stringify(address)})).read()));`;
  t.match(await script(t, source).exit(), { code: 0, stdout: 'late\n' });
});

t.test("a terminated worker's sockets are closed", async (t) => {
  const sink = await collector(t);
  const source = `require('pentaloop/io').connect(${JSON.stringify(sink.address)}).then((s) => (s.write('hi'), s.read()))`;
  const worker = new Worker(source, { eval: true });
  await until(() => sink.text === 'hi');
  await Promise.all([once(sink.sockets[0], 'end'), worker.terminate()]);
  t.ok(sink.sockets[0].readableEnded);
});
