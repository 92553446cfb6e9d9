import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { concat, connect, digest, eachServer, madeApp, MiB, noise, writeCut } from '../support/index.mjs';
import { cutPoints, holds } from '../support/property.mjs';
import { framedApp } from './apps/index.mjs';

const reversed = (bytes) => Buffer.from(bytes).reverse();

function prefixed(sizeBytes, write) {
  return (body) => {
    const prefix = Buffer.alloc(sizeBytes);
    prefix[write](body.length, 0, sizeBytes);
    return concat(prefix, body);
  };
}

// `alphabet` has what comes nearest to a boundary without being one.
const framings = [
  { source: "'line'", alphabet: 'ab \0', frame: (body) => concat(body, '\n') },
  { source: "{ delimiter: '--|' }", alphabet: 'a-\n', frame: (body) => concat(body, '--|') },
  { source: '{ delimiter: new Uint8Array([0]) }', frame: (body) => concat(body, '\0'), alphabet: 'a\r\n' },
  { source: '{ lengthPrefix: 1 }', frame: prefixed(1, 'writeUIntBE'), largest: 255 },
  { source: '{ lengthPrefix: 2 }', frame: prefixed(2, 'writeUIntBE'), largest: 65_535 },
  { source: "{ lengthPrefix: 4, endian: 'little' }", frame: prefixed(4, 'writeUIntLE') },
  {
    source: '(buffer) => buffer.indexOf(59) + 1',
    alphabet: 'ab\n',
    frame: (body) => concat(body, ';'),
    answer: (body) => concat(';', reversed(body)),
  },
];

for (const {
  source,
  frame,
  alphabet = 'ab\0\n',
  largest = 2 * MiB,
  answer = (body) => frame(reversed(body)),
} of framings) {
  const message = fc.string({ unit: fc.constantFrom(...alphabet), maxLength: 30 }).map((text) => Buffer.from(text));

  t.test(source, (t) =>
    eachServer(t, madeApp(t, framedApp, source), {}, async (t, { server }) => {
      const client = await connect(t, server);
      async function exchange(messages, points) {
        await writeCut(client, concat(messages.map(frame)), points);
        const expected = concat(messages.map(answer));
        assert.equal(digest(await client.read(expected.length)), digest(expected));
      }

      await t.resolves(exchange([Buffer.from('abc'), Buffer.alloc(0), Buffer.from('de')]), 'a byte at a time');
      await holds(t, 25, [fc.array(message, { minLength: 1, maxLength: 8 }), cutPoints], exchange);
      const large = Buffer.from(
        noise(largest)
          .toString('hex', 0, Math.ceil(largest / 2))
          .slice(0, largest),
      );
      await t.resolves(exchange([large, Buffer.from('after')], []), `a message of ${largest} bytes`);
      client.end();
      t.equal(await client.closed(), '');
    }),
  );
}

t.test('raw is the default, and loses nothing', (t) =>
  eachServer(t, madeApp(t, framedApp), {}, async (t, { server }) => {
    t.equal(server.url, `tcp://127.0.0.1:${server.port}`);
    const client = await connect(t, server);
    client.write('x');
    t.equal(String(await client.read(1)), 'x');
    // One repeated byte reads the same however it is cut and reversed.
    const bytes = Buffer.alloc(5 * MiB, 'r');
    client.end(bytes);
    t.equal(digest(await client.rest()), digest(bytes));
  }),
);
