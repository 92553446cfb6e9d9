import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { chunked, concat, connect, eachServer, encodeRequest, writeCut } from '../support/index.mjs';
import { cutPoints, holds } from '../support/property.mjs';
import { httpApp } from './apps/index.mjs';

// Bodies are made of what a parser looks for.
const piece = fc.string({ unit: fc.constantFrom('a', 'é', '\r\n', '\r', '\n', '0\r\n\r\n', 'GET / '), minLength: 1 });
const pieces = fc.array(piece, { maxLength: 4 });

function chunkedEcho(parts, extras) {
  const head = encodeRequest('/echo', { method: 'POST', headers: { 'Transfer-Encoding': 'chunked' } });
  const body = chunked(parts, extras ? { extension: ';a=b', trailers: 'X-Sum: 1\r\n' } : {});
  return { bytes: concat(head, body), text: parts.join('') };
}

const exchange = fc.oneof(
  fc.constant({ bytes: encodeRequest('/fixed'), text: 'fixed' }),
  fc.nat().map((n) => ({ bytes: encodeRequest(`/say/${n}`), text: `${n}` })),
  piece.map((body) => ({ bytes: encodeRequest('/echo', { body }), text: body })),
  fc.tuple(pieces, fc.boolean()).map(([parts, extras]) => chunkedEcho(parts, extras)),
);

eachServer(t, httpApp, {}, async (t, { server }) => {
  const client = await connect(t, server);

  t.test('a byte at a time', async (t) => {
    const { bytes, text } = chunkedEcho(['héllo', '\r\n'], true);
    await writeCut(client, concat(bytes, encodeRequest('/echo', { body: 'abc' })));
    t.equal((await client.reply()).text, text);
    t.equal((await client.reply()).text, 'abc');
  });

  t.test('pipelined requests, cut anywhere', (t) =>
    holds(t, 60, [fc.array(exchange, { minLength: 1, maxLength: 5 }), cutPoints], async (exchanges, points) => {
      await writeCut(client, concat(exchanges.map(({ bytes }) => bytes)), points);
      for (const { text } of exchanges) assert.equal((await client.reply()).text, text);
    }),
  );
});
