// A node:http server that takes connections over, as Socket.IO does once it has polled.
import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { worker } from '../support/probe.mjs';

export default createServer((req, res) => res.end(JSON.stringify({ sid: randomUUID(), worker }))).on(
  'upgrade',
  (req, socket) => socket.end(`HTTP/1.1 101 Go\r\nWorker: ${worker}\r\n\r\n`),
);
