import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { afterAwait, betweenAwaits, init, inPieces, work } from './work.mjs';

let ballast;

/** Only what stands in the source becomes part of a route's name. */
export const OWN_PATHS = ['/home', '/users/:id/posts', '/people/admin'];
export const MANY_WORDS = '/aa/bb/cc/dd/ee/ff/gg/hh/ii/jj/kk/ll/mm/nn/oo/pp/qq/rr/ss/tt'.split('/').slice(1);

export default {
  init,
  routes: {
    'GET /cheap': ({ url }) => work(url),
    'GET /waiting': ({ url }) => afterAwait(url),
    '/sync': ({ url }) => work(url),
    'GET /after': ({ url }) => afterAwait(url),
    'GET /between': ({ url }) => betweenAwaits(url),
    'GET /pieces': ({ url }) => inPieces(url),
    'GET /reports/:name': ({ url }) => work(url),
    'GET /fixed': 'fixed',
    'GET /ballast': () => {
      setFlagsFromString('--expose-gc');
      ballast = { collect: runInNewContext('gc'), objects: Array.from({ length: 300_000 }, (_, n) => ({ n })) };
      return '';
    },
    'GET /collect': ({ url }) => {
      if (url.includes('?')) ballast.collect();
      return work('/');
    },
  },
  // An app with a router of its own.
  http: ({ path, url }) => (path.startsWith('/missing') ? { status: 404 } : work(url)),
};
