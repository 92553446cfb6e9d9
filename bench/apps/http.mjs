// One handler that reads the path, with no routes and no hints about which requests are slow.
import { HELLO, LARGE, SLOW_MS, burn, summarise } from './work.mjs';

/** @typedef {import('../../dist/index.js').Handler} Handler */

/** @type {Handler} */
const order = async (req) => ({ json: summarise(await req.json()) });

/** @type {Handler} */
async function slowAfterAwait(req) {
  await req.bytes();
  return burn(SLOW_MS);
}

/** @type {import('../../dist/index.js').App} */
export default {
  http(req) {
    switch (req.path) {
      case '/':
        return HELLO;
      case '/order':
        return order(req);
      case '/large':
        return LARGE;
      case '/slow':
        return burn(SLOW_MS);
      case '/slow-async':
        return slowAfterAwait(req);
      default:
        return { status: 404 };
    }
  },
};
