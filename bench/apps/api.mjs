// A small API with routes. Every reply comes from a handler.
import { HELLO, HUGE, LARGE, receipt } from './work.mjs';

/** @type {import('../../dist/index.js').App} */
export default {
  routes: {
    'GET /': () => HELLO,
    'GET /large': () => LARGE,
    'GET /huge': () => HUGE,
    'POST /users/:id/orders': async (req) => ({
      json: receipt(req.params.id, req.header('accept-language'), await req.json()),
    }),
    'POST /upload': async (req) => {
      let sizeBytes = 0;
      for await (const piece of req.body) sizeBytes += piece.length;
      return String(sizeBytes);
    },
  },
};
