import { defineApp } from 'pentaloop';
import { attach, block, note } from '../../support/probe.mjs';

const here = new URL('.', import.meta.url);
const routesWith = (prefix, options) => ({
  [`GET ${prefix}/fixed`]: { json: { key: 'secret' }, ...options },
  [`GET ${prefix}/large`]: { body: 'secret '.repeat(1000), ...options },
  [`GET ${prefix}/named/:name`]: { body: 'secret', ...options },
  [`${prefix}/any`]: { body: 'secret', ...options },
  [`GET ${prefix}/file`]: { file: 'guarded.mjs', ...options },
  [`GET ${prefix}/dir/*`]: { dir: here, ...options },
  [`GET ${prefix}/handler`]: { handle: () => 'secret', ...options },
});

export default defineApp({
  init: attach,
  async before(req) {
    if (!req.header('authorization')) return { status: 401 };
  },
  routes: {
    ...routesWith('/guarded'),
    ...routesWith('/open', { skipBefore: true }),
    'GET /block': () => {
      note('blocked');
      block('block');
      return 'released';
    },
  },
  websocket: { message() {} },
});
