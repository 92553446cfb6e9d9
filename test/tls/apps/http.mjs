import { threadId } from 'node:worker_threads';
import { forward, publish } from 'pentaloop';
import { digestOfStream, noise, noisePieces } from '../../support/bytes.mjs';

const subjectOf = (req) => req.clientCertificate?.subject ?? 'nobody';

let dir;

export default {
  init: ({ data }) => (dir = data),
  routes: {
    '/': () => 'hello',
    '/fixed': 'fixed',
    '/worker': () => `${process.pid}/${threadId}`,
    '/address': (req) => req.remoteAddress,
    '/echo/:text': (req) => req.params.text,
    '/noise/:size': (req) => noise(Number(req.params.size)),
    '/stream/:size': (req) => ({ body: ReadableStream.from(noisePieces(Number(req.params.size), 10_000)) }),
    '/file': () => ({ file: `${dir}/file` }),
    '/digest': (req) => digestOfStream(req.body),
    '/who': async (req) => ({ json: { subject: subjectOf(req), headers: req.headers, body: await req.text() } }),
    '/staged/:text': () => forward('who', ''),
  },
  websocket: {
    upgrade: (req) => ({ data: subjectOf(req) }),
    open: (ws) => ws.subscribe('all'),
    message: (data, ws) => (data === 'who' ? publish('all', ws.data) : ws.send(data)),
  },
  stages: { who: { handle: (_, req) => `${subjectOf(req)} ${req.params.text}` } },
};
