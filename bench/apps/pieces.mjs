// http.mjs, and a reply that leaves in two writes: the case in which Nagle's algorithm waits for an acknowledgement.
import { setImmediate as nextTurn } from 'node:timers/promises';
import app from './http.mjs';

/** @returns {AsyncGenerator<string>} */
async function* pieces() {
  yield 'Hello, ';
  await nextTurn();
  await nextTurn();
  yield 'World!';
}

/** @type {import('../../dist/index.js').App} */
export default { http: (req) => (req.path === '/pieces' ? { body: pieces() } : app.http(req)) };
