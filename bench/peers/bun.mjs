/* global Bun */
import { HELLO, LARGE, SLOW_MS, burn, summarise } from '../apps/work.mjs';

/** @type {(req: Request) => Promise<Response>} */
const order = async (req) => Response.json(summarise(await req.json()));

Bun.serve({
  hostname: process.env.HOST,
  port: Number(process.env.PORT),
  development: false,
  idleTimeout: 75,
  http2: process.env.HTTP2 === '1',
  fetch(req) {
    // Cutting the path out costs far less than `new URL`.
    const { url } = req;
    switch (url.slice(url.indexOf('/', 'http://'.length))) {
      case '/':
        return new Response(HELLO);
      case '/order':
        return order(req);
      case '/large':
        return new Response(LARGE);
      case '/slow':
        return new Response(burn(SLOW_MS));
      case '/slow-async':
        return req.arrayBuffer().then(() => new Response(burn(SLOW_MS)));
      default:
        return new Response(null, { status: 404 });
    }
  },
});
