import { Readable } from 'node:stream';
import { defineApp } from 'pentaloop';
import base from '../conformance/apps/http.mjs';
import { block, note, worker } from '../support/probe.mjs';

const mebibyte = Buffer.alloc(2 ** 20);

export default defineApp({
  ...base,
  routes: {
    ...base.routes,
    'GET /large': 'x'.repeat(200_000),
    '/mebibyte/whole': () => mebibyte,
    '/mebibyte/streamed': () => ({ body: Readable.from(Array(16).fill(mebibyte.subarray(0, 2 ** 16))) }),
    '/version': (req) => req.httpVersion,
    '/worker': () => worker,
    '/block': (req) => {
      note('blocked', { id: req.query.get('id') });
      block(req.query.get('id'));
      return 'unblocked';
    },
    '/file': (req) => ({ file: req.query.get('path') }),
    '/first-piece': async (req) => (await req.body[Symbol.asyncIterator]().next()).value,
    '/hop': () => ({ headers: { Connection: 'close', 'Keep-Alive': 'timeout=5', Upgrade: 'x', 'X-Kept': ' a ' } }),
    '/page': () => ({
      headers: { 'Content-Type': 'text/html' },
      body: `<body><script>
        const socket = new WebSocket('wss://' + location.host);
        socket.onopen = () => socket.send('echo');
        socket.onmessage = ({ data }) => fetch('/noted?id=' + performance.getEntries()[0].nextHopProtocol + '-' + data);
      </script>`,
    }),
  },
  websocket: { message: (data, socket) => void socket.send(data) },
});
