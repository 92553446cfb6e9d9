// Two parsers that disagree on where a request ends let one request hide in another. So whatever is served must be
// what node:http finds in the same bytes. Refusing more than it does is allowed, for bytes that are not valid.
import assert from 'node:assert/strict';
import http from 'node:http';
import { Duplex } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import t from 'tap';
import { appFile, chunked, concat, eachModel, encodeRequest, start, withClient, writeCut } from '../support/index.mjs';
import { cutPoints, holds } from '../support/property.mjs';

const peer = http.createServer({ requireHostHeader: false }).on('clientError', () => {});

/** The whole requests that node:http finds in `bytes`. */
async function foundByNode(bytes) {
  const seen = [];
  const record = (req) => {
    const chunks = [];
    seen.push({ req: req.on('data', (chunk) => chunks.push(chunk)).on('error', () => {}), chunks });
  };
  const socket = new Duplex({ read() {}, write: (chunk, encoding, done) => done() });
  peer.on('request', record).emit('connection', socket);
  socket.push(bytes);
  await nextTurn();
  peer.off('request', record);
  socket.destroy();
  const whole = seen.filter(({ req }) => req.complete);
  return whole.map(({ req: { method, url }, chunks }) => ({ method, url, body: String(Buffer.concat(chunks)) }));
}

function foundByUs(server, bytes, points) {
  return withClient(server, async (client) => {
    await writeCut(client, bytes, points);
    client.end();
    const served = [];
    for (;;) {
      const reply = await client.reply().catch((error) => assert.equal(error.code, 'CLOSED_EARLY', error));
      if (reply?.status !== 200) return { served, refusal: reply?.status };
      served.push(reply.json);
    }
  });
}

const text = fc.string({
  unit: fc.constantFrom('a', '1', ' ', '\r\n', '0\r\n\r\n', 'GET / HTTP/1.1\r\n'),
  minLength: 1,
});
const framed = fc.oneof(
  fc.constant({}),
  text.map((body) => ({ body })),
  fc
    .tuple(fc.array(text, { maxLength: 3 }), fc.constantFrom('', ';a', ';a=b'), fc.constantFrom('', 'X-Sum: 1\r\n'))
    .map(([pieces, extension, trailers]) => ({
      headers: { 'Transfer-Encoding': 'chunked' },
      after: chunked(pieces, { extension, trailers }),
    })),
);
const valid = fc
  .tuple(fc.constantFrom('GET', 'POST', 'PUT', 'DELETE'), fc.constantFrom('/', '/a/b', '/a?b=c'), framed)
  .map(([method, target, { after = '', ...options }]) => concat(encodeRequest(target, { method, ...options }), after));
const pipeline = fc.array(valid, { minLength: 1, maxLength: 3 }).map((requests) => concat(requests));

const edit = fc.record({
  at: fc.nat(1 << 20),
  removed: fc.nat(2),
  inserted: fc.constantFrom('', ' ', '\t', '\r', '\n', '\r\n', '\0', ':', ';', ',', '"', '=', '0', '1', 'f', '-', 'x'),
  line: fc.constantFrom('', '', '', 'Content-Length: 3\r\n', 'Transfer-Encoding: chunked\r\n', 'Connection: close\r\n'),
});

/** Changes a few bytes, or adds a line after one that is there. */
function damage(bytes, { at, removed, inserted, line }) {
  const index = line ? bytes.indexOf('\n', at % bytes.length) + 1 : at % bytes.length;
  return concat(bytes.subarray(0, index), line || inserted, bytes.subarray(line ? index : index + removed));
}

const app = appFile(
  t,
  'export default { http: async (req) => ({ json: { method: req.method, url: req.url, body: await req.text() } }) };',
);
// All models share one parser, so one server does for the damaged requests.
const server = await start(t, app, { model: 'sped' });

t.test('valid requests are all served, alike', (t) =>
  eachModel(t, async (t, { options }) => {
    const server = await start(t, app, options);
    await holds(t, 150, [pipeline, cutPoints], async (bytes, points) => {
      const served = await foundByNode(bytes);
      assert.ok(served.length > 0);
      assert.deepEqual(await foundByUs(server, bytes, points), { served, refusal: undefined });
    });
  }),
);

t.test('damaged requests are cut alike, or refused', (t) =>
  holds(
    t,
    1000,
    [pipeline, fc.array(edit, { minLength: 1, maxLength: 2 }), cutPoints],
    async (intact, edits, points) => {
      const bytes = edits.reduce(damage, intact);
      const theirs = await foundByNode(bytes);
      const { served, refusal } = await foundByUs(server, bytes, points);
      const context = JSON.stringify({ bytes: String(bytes), served, refusal, theirs });
      // A deliberate difference: any token is a method, where node:http knows a list and stops at any other.
      const unlisted = served.findIndex(({ method }) => !http.METHODS.includes(method));
      const compared = unlisted < 0 ? served : served.slice(0, unlisted);
      assert.deepEqual(compared, theirs.slice(0, compared.length), context);
      if (served.length < theirs.length) assert.ok(refusal >= 400, context);
    },
  ),
);
