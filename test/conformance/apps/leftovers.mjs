// Handlers that leave something behind them: a body that is not read to its end, or a subscription.
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { forward, publish, subscribe } from 'pentaloop';
import { digest } from '../../support/bytes.mjs';
import { attach, gate, note } from '../../support/probe.mjs';

async function onePiece(req) {
  const pieces = req.body[Symbol.asyncIterator]();
  return { pieces, first: (await pieces.next()).value };
}

async function* relay(id, open) {
  try {
    yield 'data: hello\n\n';
    const messages = await open();
    note('waiting', { id });
    for await (const message of messages) yield `data: ${message}\n\n`;
  } finally {
    note('finished', { id });
  }
}

async function* plain(id, messages) {
  try {
    yield 'data: hello\n\n';
    note('waiting', { id });
    for await (const message of messages ?? subscribe(id)) yield `data: ${message}\n\n`;
  } finally {
    note('finished', { id });
  }
}

async function* sharing(id) {
  const messages = subscribe(id, { signal: new AbortController().signal });
  void messages.next().then(({ value }) => note('heard', { id, value }));
  yield* plain(id, subscribe('other'));
}

const bodies = {
  inside: (id) => plain(id),
  given: (id) => plain(id, subscribe(id)),
  readable: (id) => Readable.from(plain(id)),
  awaiting: (id) => relay(id, () => sleep(1).then(() => subscribe(id))),
  sharing,
};

export default {
  init: attach,
  routes: {
    '/': () => 'hello',
    '/abandon': (req) => onePiece(req).then(() => 'replied'),
    '/abandon-and-forward': (req) => onePiece(req).then(() => forward('reply')),
    '/resume': async (req) => {
      const { pieces, first } = await onePiece(req);
      const rest = gate('resume').then(() => buffer(pieces));
      void rest.then((bytes) => note('resumed', { digest: digest(Buffer.concat([first, bytes])) }));
      return 'replied';
    },
    '/late/:way': (req) => {
      const { way } = req.params;
      const read = gate(way).then(() => (way === 'body' ? buffer(req.body) : req[way]()));
      void read.catch((error) => error).then(({ code }) => note('read', { way, code }));
      return 'replied';
    },
    '/events/:kind/:id': ({ params }) => ({
      headers: { 'Content-Type': 'text/event-stream' },
      body: bodies[params.kind](params.id),
    }),
    '/publish/:id': ({ params }) => (publish(params.id, 'news'), 'published'),
  },
  stages: { reply: { handle: () => 'replied' } },
};
