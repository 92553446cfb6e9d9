// The app behind most HTTP tests. `?id=` names a request in the journal, and is the gate that it waits for.
import { once } from 'node:events';
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { defineApp } from 'pentaloop';
import { digest, digestOfStream, KiB, noise, noisePieces } from '../../support/bytes.mjs';
import { attach, gate, note } from '../../support/probe.mjs';

const idOf = (req) => req.query.get('id');
const numberOf = (req, name) => Number(req.query.get(name));

function headOf(req) {
  const { method, url, path, headers, params, remoteAddress } = req;
  return { method, url, path, headers, params, remoteAddress, query: [...req.query] };
}

async function hold(req) {
  const id = idOf(req);
  req.signal.addEventListener('abort', () => note('aborted', { id }));
  note('held', { id });
  await gate(id);
}

async function* words() {
  yield 'one ';
  yield '';
  yield Buffer.from('twö ');
  await sleep(1);
  yield 'three';
}

const good = {
  string: () => 'héllo ✓',
  empty: () => '',
  bytes: () => new Uint8Array([9, 0, 255, 13, 10, 9]).subarray(1, 5),
  json: () => ({ json: { list: [1, 'é'] } }),
  null: () => ({ json: null }),
  nothing: () => ({}),
  thenable: () => ({ then: (resolve) => resolve('later') }),
  created: () => ({ status: 201, headers: { 'X-Text': 'a b', 'X-Number': 7, 'X-None': undefined }, body: 'made' }),
  html: () => ({ headers: { 'CONTENT-type': 'text/html' }, body: '<p>' }),
  length: () => ({ headers: { 'Content-Length': 3 }, body: 'abc' }),
  cookies: () => ({ headers: { 'Set-Cookie': ['a=1', 'b=2'] }, body: '' }),
  webHeaders: () => ({
    headers: new Headers([
      ['Set-Cookie', 'a=1'],
      ['Set-Cookie', 'b=2'],
    ]),
    body: '',
  }),
  response: () =>
    new Response('web', {
      status: 202,
      headers: [
        ['Set-Cookie', 'a=1'],
        ['Set-Cookie', 'b=2'],
      ],
    }),
  responseJson: () => Response.json({ ok: true }),
  redirect: () => Response.redirect('http://localhost/next', 307),
  closing: () => ({ headers: { Connection: 'close' }, body: 'bye' }),
  generator: () => ({ body: words() }),
  nodeStream: () => ({ body: Readable.from(words()) }),
  webStream: () => ({ body: new Blob(['one twö three']).stream() }),
  responseStream: () => new Response(new Blob(['one twö three']).stream()),
};

const bad = {
  undefined: () => undefined,
  number: () => 7,
  unknownKey: () => ({ hello: 'world' }),
  lowStatus: () => ({ status: 99 }),
  highStatus: () => ({ status: 600 }),
  objectBody: () => ({ body: { a: 1 } }),
  crlfValue: () => ({ headers: { 'X-Note': 'a\r\nX-Injected: 1' }, body: '' }),
  lfValue: () => ({ headers: { 'X-Note': 'a\nX-Injected: 1' }, body: '' }),
  crValue: () => ({ headers: { 'X-Note': 'a\rX-Injected: 1' }, body: '' }),
  // The low bytes of these two characters are CR and LF.
  wideValue: () => ({ headers: { 'X-Note': 'a\u010d\u010aX-Injected: 1' }, body: '' }),
  arrayValue: () => ({ headers: { 'X-Note': ['a', 'b\r\nX-Injected: 1'] }, body: '' }),
  crlfName: () => ({ headers: { 'X-Injected: 1\r\nX-Note': 'a' }, body: '' }),
  spacedName: () => ({ headers: { 'X Injected': 'a' }, body: '' }),
};

export default defineApp({
  init: attach,
  dispose: () => note('dispose'),
  error: ({ code, message }, req) => void note('error', { code, message, path: req.path, id: idOf(req) }),
  routes: {
    'GET /fixed': { body: 'fixed' },
    'GET /': () => 'hello',
    '/say/:word': (req) => req.params.word,
    '/head/*': (req) => ({ json: headOf(req) }),
    '/header': (req) => ({ json: { value: req.header(req.query.get('name')) } }),
    '/late-head': async (req) => {
      note('held', { id: idOf(req) });
      await gate(idOf(req));
      return { json: headOf(req) };
    },
    '/reply/:kind': (req) => (good[req.params.kind] ?? bad[req.params.kind])(),
    '/status/:status': (req) => ({ status: Number(req.params.status) }),
    '/sleep': async (req) => sleep(numberOf(req, 'ms'), 'slept'),
    '/noise': (req) => noise(numberOf(req, 'bytes')),
    '/noted': (req) => {
      note('ran', { id: idOf(req) });
      return 'noted';
    },
    '/held': async (req) => {
      await hold(req);
      return 'released';
    },
    '/fetch': async () => ({ json: (await fetch('data:,ok')) instanceof Response }),

    '/text': async (req) => ({ json: await req.text() }),
    '/json': async (req) => ({ json: await req.json() }),
    '/echo': (req) => req.bytes(),
    '/pipe': (req) => ({ body: req.body }),
    '/digest': async (req) => digest(await req.bytes()),
    '/digest-stream': (req) => digestOfStream(req.body),
    '/digest-held': async (req) => {
      await hold(req);
      return digestOfStream(req.body);
    },
    '/digest-kept': async (req) => {
      const kept = [];
      for await (const chunk of req.body) kept.push(chunk);
      return digest(Buffer.concat(kept));
    },
    '/read': async (req) => {
      note('reading', { id: idOf(req) });
      return req.bytes().catch((error) => {
        note('read', { id: idOf(req), code: error.code });
        throw error;
      });
    },
    '/twice': async (req) => ({ json: [await req.text(), await req.json(), Buffer.isBuffer(await req.bytes())] }),
    '/mixed': async (req) => {
      await digestOfStream(req.body);
      return req.text();
    },

    '/stream': (req) => {
      const id = idOf(req);
      async function* body() {
        try {
          for (const piece of noisePieces(numberOf(req, 'bytes'), 256 * KiB)) {
            note('produced', { id });
            yield piece;
          }
        } finally {
          note('finished', { id });
        }
      }
      return { body: body() };
    },
    '/events': (req) => {
      const id = idOf(req);
      async function* body() {
        yield 'data: first\n\n';
        if (!req.signal.aborted) await Promise.race([gate(id), once(req.signal, 'abort')]);
        note('woken', { id, aborted: req.signal.aborted });
        yield 'data: last\n\n';
      }
      return { headers: { 'Content-Type': 'text/event-stream' }, body: body() };
    },
    '/broken-stream': (req) => {
      async function* body() {
        yield 'first';
        await gate(idOf(req));
        throw new Error('the source broke');
      }
      return { body: body() };
    },
  },
});
