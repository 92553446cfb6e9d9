import { defineApp } from 'pentaloop';
import base from '../conformance/apps/http.mjs';
import { block, note, worker } from '../support/probe.mjs';

export default defineApp({
  ...base,
  routes: {
    ...base.routes,
    'GET /large': 'x'.repeat(200_000),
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
