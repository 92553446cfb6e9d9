/* global Bun */
// The job of apps/api.mjs, on Bun's own router.
import { HELLO, HUGE, LARGE, receipt } from '../apps/work.mjs';

Bun.serve({
  hostname: process.env.HOST,
  port: Number(process.env.PORT),
  development: false,
  idleTimeout: 75,
  routes: {
    '/': () => new Response(HELLO),
    '/large': () => new Response(LARGE),
    '/huge': () => new Response(HUGE),
    '/users/:id/orders': {
      POST: async (req) => Response.json(receipt(req.params.id, req.headers.get('accept-language'), await req.json())),
    },
  },
});
