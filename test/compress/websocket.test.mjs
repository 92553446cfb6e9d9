import { once } from 'node:events';
import { constants, deflateRawSync, inflateRawSync } from 'node:zlib';
import t from 'tap';
import { Sender } from 'ws';
import { appFile, concat, connect, eachModel, KiB, MiB, noise, range, start } from '../support/index.mjs';
import { frame, handshake, open, readFrame } from '../websocket/client.mjs';
import { text } from './app.mjs';

const ECHO = `import { publish } from 'pentaloop';
  export default { websocket: {
    open: (ws) => ws.subscribe('all'),
    message: (data, ws) => (data === 'publish' ? publish('all', 'p'.repeat(2000)) : ws.send(data)),
  } };`;
const AGREED = 'permessage-deflate; server_no_context_takeover; client_no_context_takeover';
const finishFlush = constants.Z_SYNC_FLUSH;
const deflated = (message) => deflateRawSync(message, { finishFlush }).subarray(0, -4);
const [FIN, RSV1, TEXT, CLOSE, PING] = [0x80, 0x40, 1, 8, 9];

async function offering(t, server, offer) {
  const client = await connect(t, server);
  client.write(handshake('/', offer === undefined ? {} : { 'Sec-WebSocket-Extensions': offer }));
  return Object.assign(client, { agreed: (await client.head()).headers['sec-websocket-extensions'] });
}

eachModel(t, async (t, { options }) => {
  const server = await start(t, appFile(t, ECHO), {
    ...options,
    compress: { websocket: true },
    limits: { frameBytes: MiB },
  });
  const ws = await open(t, server, '/', { perMessageDeflate: { threshold: 0 } });
  t.equal(ws.extensions, 'permessage-deflate');
  const messages = ['', 'é', text(3000), text(MiB), noise(100 * KiB), 'short again', Buffer.alloc(MiB)];
  for (const message of messages) ws.send(message);
  for (const message of messages) {
    const [echo] = await ws.take(1);
    t.ok(typeof message === 'string' ? echo === message : message.equals(echo));
  }
  t.ok(ws._socket.bytesRead < MiB, 'less than half as much was on the wire');
  t.equal(await ws.ask('publish'), 'p'.repeat(2000));
  ws.send(Buffer.alloc(MiB + 1));
  t.same(await ws.closed(), [1009, '']);
});

t.test('on the wire', async (t) => {
  const compress = { websocket: true, minBytes: 50 };
  const server = await start(t, appFile(t, ECHO), { model: 'sped', compress, limits: { frameBytes: 1000 } });

  await t.test('offers', async (t) => {
    for (const [offer, agreed] of [
      ['permessage-deflate; client_max_window_bits', AGREED],
      [
        'permessage-deflate;server_max_window_bits="10" ; client_max_window_bits=9',
        `${AGREED}; server_max_window_bits=10`,
      ],
      ['x-other; a="b, permessage-deflate, c"', undefined],
      ['permessage-deflate; server_max_window_bits=8, permessage-deflate', AGREED],
      ['permessage-deflate; server_max_window_bits', undefined],
      ['permessage-deflate; server_max_window_bits=16', undefined],
      ['permessage-deflate; server_no_context_takeover; server_no_context_takeover', undefined],
      ['permessage-deflate; level=9', undefined],
      [undefined, undefined],
    ]) {
      t.equal((await offering(t, server, offer)).agreed, agreed, offer);
    }
  });

  await t.test('fragments round a ping, and messages that stand alone', async (t) => {
    const client = await offering(t, server, 'permessage-deflate');
    const bytes = deflated('ab'.repeat(100));
    for (let round = 0; round < 2; round++) {
      client.write(concat(frame(RSV1 | TEXT, bytes.subarray(0, 3)), frame(FIN | PING), frame(FIN, bytes.subarray(3))));
      t.same(await readFrame(client), [0x8a, '']);
      const [first, length] = await client.read(2);
      t.equal(first, FIN | RSV1 | TEXT);
      t.equal(String(inflateRawSync(await client.read(length), { finishFlush })), 'ab'.repeat(100));
    }
    client.write(frame(FIN | TEXT, 'plain'));
    t.same(await readFrame(client), [FIN | TEXT, 'plain']);
  });

  await t.test('faults', async (t) => {
    for (const [name, bytes, code, offer = 'permessage-deflate'] of [
      ['not agreed', frame(FIN | RSV1 | TEXT, deflated('a')), 1002, 'x-other'],
      ['a compressed ping', frame(FIN | RSV1 | PING), 1002],
      ['the bit on a later fragment', concat(frame(RSV1 | TEXT), frame(FIN | RSV1)), 1002],
      ['another reserved bit', frame(FIN | 0x20 | TEXT), 1002],
      ['no deflate data', frame(FIN | RSV1 | TEXT, [0xff, 0xff]), 1007],
      ['no UTF-8', frame(FIN | RSV1 | TEXT, deflated(Buffer.from([0xc3]))), 1007],
      ['past frameBytes', frame(FIN | RSV1 | TEXT, deflated('a'.repeat(1001))), 1009],
    ]) {
      const client = await offering(t, server, offer);
      client.write(concat(bytes, frame(FIN | TEXT, 'after')));
      t.same(await readFrame(client), [FIN | CLOSE, code], name);
    }
  });
});

t.test('a message goes on after a final block', async (t) => {
  const limits = { frameBytes: MiB };
  const server = await start(t, appFile(t, ECHO), { model: 'sped', compress: { websocket: true }, limits });
  /** The echo of a message that is already compressed, or the code of the close. */
  async function outcomeOf(...blocks) {
    const ws = await open(t, server);
    const bytes = Buffer.concat(blocks);
    const options = { fin: true, rsv1: true, opcode: TEXT, mask: true, readOnly: false };
    ws._socket.write(Buffer.concat(Sender.frame(bytes, options)));
    return Promise.race([once(ws, 'message').then(([data]) => String(data)), ws.closed().then(([code]) => code)]);
  }
  const final = (message, before) => deflateRawSync(message, before && { dictionary: Buffer.from(before) });
  const EMPTY = Buffer.from([0]);

  t.equal(await outcomeOf(final('Hel'), deflated('lo')), 'Hello');
  t.equal(await outcomeOf(final('Hel'), final(''), final('lo'), EMPTY), 'Hello');
  t.equal(await outcomeOf(final('Hello')), 'Hello', 'without the empty block at its end');
  const [a, b] = [text(500), text(900).slice(500)];
  t.equal(await outcomeOf(final(a), final(b, a), final(a, a + b), EMPTY), a + b + a, 'with what came before it');
  const accent = Buffer.from('é');
  t.equal(await outcomeOf(final(accent.subarray(0, 1)), deflated(accent.subarray(1))), 'é');
  const long = text(900 * KiB);
  const parts = range(300).map((n) => final(long.slice(n * 3 * KiB, (n + 1) * 3 * KiB)));
  t.ok((await outcomeOf(...parts, EMPTY)) === long, 'in many parts');
  const half = 'a'.repeat(MiB / 2);
  t.ok((await outcomeOf(final('b'), final(half.slice(1)), final(half), EMPTY)) === `b${half.slice(1)}${half}`);
  t.equal(await outcomeOf(final(half), final(half), deflated('a')), 1009, 'frameBytes holds for the sum');
  t.equal(await outcomeOf(...Array(10_000).fill(final(''))), 1009, 'final blocks are limited');
  t.equal(await outcomeOf(final('Hel'), Buffer.from([0xff, 0xff])), 1007);
});

t.test('it is off unless it is asked for', async (t) => {
  const server = await start(t, appFile(t, ECHO), { model: 'sped', compress: true });
  t.equal((await offering(t, server, 'permessage-deflate')).agreed, undefined);
});
