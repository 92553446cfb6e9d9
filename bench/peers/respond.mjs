// What the peers on node:http share.
import { createServer } from 'node:http';

const TEXT = 'text/plain; charset=utf-8';

/**
 * With the length given, the head and the body leave in one write and nothing is chunked.
 * @param {import('node:http').ServerResponse} res
 * @param {string | Buffer} body
 * @param {string} [type]
 * @returns {void}
 */
export function respond(res, body, type = TEXT) {
  res.writeHead(200, { 'Content-Type': type, 'Content-Length': Buffer.byteLength(body) }).end(body);
}

/**
 * @param {import('node:http').RequestListener} listener
 * @returns {import('node:http').Server}
 */
export function listen(listener) {
  const server = createServer({ keepAliveTimeout: 75_000 }, listener);
  return server.listen({ host: process.env.HOST, port: Number(process.env.PORT), backlog: 4096 });
}
