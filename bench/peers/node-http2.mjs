// The core API, which costs less than the one that imitates node:http.
import { createServer } from 'node:http2';
import { HELLO } from '../apps/work.mjs';

const head = { ':status': 200, 'content-type': 'text/plain; charset=utf-8', 'content-length': HELLO.length };

createServer()
  .on('stream', (stream) => {
    stream.on('error', () => {}).respond(head);
    stream.end(HELLO);
  })
  .listen({ host: process.env.HOST, port: Number(process.env.PORT) });
