import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import express from 'express';
import { forward } from 'pentaloop';
import { attach, gate, note } from '../support/probe.mjs';
import { noise } from '../support/bytes.mjs';

/** Text that shrinks, and in which a misplaced piece shows. */
export const text = (sizeBytes) =>
  noise(Math.ceil(sizeBytes / 2))
    .toString('hex', 0)
    .slice(0, sizeBytes);

const sized = ({ query }) => text(Number(query.get('size') ?? 20_000));
const plain = { 'Content-Type': 'text/plain' };
const shared = Buffer.alloc(200_000);

function* pieces(body, pieceBytes) {
  for (let at = 0; at < body.length; at += pieceBytes) yield body.slice(at, at + pieceBytes);
}

const listener = express()
  .get('/express/send', (_, res) => res.send(text(20_000)))
  .get('/express/large', (_, res) => res.send(text(2_000_000)))
  .get('/express/pipe', (_, res) => Readable.from(pieces(text(2_000_000), 9000)).pipe(res.type('text')))
  .get('/express/file', (_, res) =>
    res.sendFile(new URL('../../docs/errors.md', import.meta.url).pathname, { dotfiles: 'allow' }),
  );

export default {
  init: attach,
  listener,
  stages: { render: { handle: (size) => text(size) } },
  routes: {
    '/text': sized,
    '/json': (req) => ({ json: sized(req) }),
    '/fixed': { headers: { ...plain, ETag: '"fixed"' }, body: text(400_000) },
    '/fixed-small': 'small',
    '/staged': () => forward('render', 20_000),
    '/response': (req) => new Response(sized(req), { headers: plain }),
    '/stream': (req) => ({ headers: plain, body: Readable.from(pieces(sized(req), 700)) }),
    '/trailed': (req) => ({ headers: plain, body: sized(req), trailers: { 'X-Sum': 6 } }),
    '/with': (req) => ({
      status: Number(req.query.get('status') ?? 200),
      headers: JSON.parse(req.query.get('headers')),
      body: sized(req),
    }),
    '/bytes': (req) => Buffer.from(sized(req)),
    '/zipped': () => ({ headers: { ...plain, 'Content-Encoding': 'gzip' }, body: gzipSync(text(20_000)) }),
    '/reused': ({ query }) => ({ headers: plain, body: shared.fill(query.get('fill')) }),
    '/events': () => ({
      headers: { 'Content-Type': 'text/event-stream' },
      body: (async function* () {
        yield 'data: 1\n\n';
        await gate('second');
        yield 'data: 2\n\n';
        await gate('never');
      })(),
    }),
    '/events/sized': ({ query }) => ({
      headers: { 'Content-Type': 'text/event-stream' },
      body: (async function* () {
        for (const size of query.getAll('size')) yield await sleep(1, text(Number(size)));
      })(),
    }),
    '/endless': () => ({
      headers: plain,
      body: (async function* () {
        try {
          for (let count = 0; ; count++) {
            note('piece');
            yield noise(256 * 1024, count);
          }
        } finally {
          note('cancelled');
        }
      })(),
    }),
    '/broken': () => ({
      headers: plain,
      body: (async function* () {
        yield text(5000);
        await gate('break');
        throw new Error('the source has failed');
      })(),
    }),
  },
};
