// Notes the life of each socket. A client's port names its connection.
import Fastify from 'fastify';
import { attach, gate, note, worker } from '../../support/probe.mjs';

const counts = new WeakMap();
const app = Fastify();

app.server.on('connection', (socket) => {
  const port = socket.remotePort;
  counts.set(socket, 0);
  note('connection', { port });
  socket.on('close', () => note('close', { port }));
});
app.server.on('clientError', ({ code }, socket) => note('clientError', { port: socket.remotePort, code }));
app.server.on('checkExpectation', (req, res) => req.pipe(res.setHeader('Met', req.headers.expect)));
app.server.on('upgrade', (req, socket) => socket.write('HTTP/1.1 101 Switching Protocols\r\n\r\n'));

app.get('/count', ({ socket }) => {
  counts.set(socket, counts.get(socket) + 1);
  return { worker, count: counts.get(socket) };
});
app.get('/wait/:gate', async ({ params }) => {
  note('waiting', params);
  await gate(params.gate);
  return 'waited';
});
app.get('/last', ({ socket }, reply) => {
  reply.hijack().raw.end('last', () => socket.destroy());
});
app.get('/exit', () => process.exit(1));
app.put('/body', ({ body }) => body);
// As trackers do. These connections may by now be another worker's.
app.addHook('onClose', async () => app.server.closeAllConnections());

attach({ data: { journal: process.env.SOCKETS_JOURNAL } });

export default app;
