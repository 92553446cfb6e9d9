import { setTimeout as sleep } from 'node:timers/promises';
import { defineApp } from 'pentaloop';

export default defineApp({
  error: () => ({ status: 500 }),
  routes: {
    '/read': async (req) => {
      const before = req.trailers;
      const sizeBytes = (await req.bytes()).length;
      return { json: { version: req.httpVersion, before, sizeBytes, after: req.trailers } };
    },
    '/known': () => ({ headers: { 'Content-Length': 3 }, body: 'abc', trailers: { 'X-Sum': 6 } }),
    '/alone': () => ({ trailers: new Headers({ 'X-Sum': '0' }) }),
    '/counted': (req) => {
      let count = 0;
      async function* body() {
        for await (const piece of req.body) yield ((count += piece.length), piece);
      }
      return { body: body(), trailers: () => sleep(1, { 'X-Count': count }) };
    },
    '/bad': () => ({ body: 'abc', trailers: { 'X-Sum': '1\r\nX-Injected: 1' } }),
    '/bad-later': () => ({ body: 'abc', trailers: () => ({ 'X-Sum': '1\r\nX-Injected: 1' }) }),
  },
});
