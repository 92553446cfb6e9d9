// Unmodified programs under `pentaloop run`, `node`, Bun and Deno: CPU for a request, and the time to start.
import { inBench } from '../harness/install.mjs';
import { output, wrk } from '../harness/measures.mjs';
import { bun, deno, node, program, run } from '../harness/subjects.mjs';
import { receipt, user } from '../peers/unmodified/shared.mjs';

/** The most that `run` may cost, as a multiple of Bun. */
const PROGRAMS = { bare: 1, fastify: 1, hono: 1, express: 1.25 };
const RUNTIMES = { run, node, bun, deno };
const LANGUAGE = 'en-GB,en;q=0.8';
/** Eight, with Host. */
const headers = {
  'User-Agent': 'Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox/130.0',
  Accept: 'application/json',
  'Accept-Language': LANGUAGE,
  'Accept-Encoding': 'identity',
  Referer: 'http://example.test/users',
  Cookie: 'sid=0123456789abcdef',
  'X-Request-Id': '42',
};
const order = { items: Array.from({ length: 24 }, (_, n) => ({ sku: `SKU-${n}`, quantity: n, note: 'gift' })) };
const get = { path: '/users/42', headers, expect: JSON.stringify(user('42', LANGUAGE)) };
const post = { method: 'POST', path: '/orders', body: JSON.stringify(order), expect: JSON.stringify(receipt(order)) };

const LOADS = {
  '': ['eight headers and a JSON reply', get],
  '-post': ['a POST of 1 KB of JSON', { ...post, headers: { ...headers, 'Content-Type': 'application/json' } }],
  '-close': ['a connection for each request', { ...get, headers: { ...headers, Connection: 'close' } }],
};

const fileOf = (name) => `peers/unmodified/${name}.mjs`;
const starting = (...args) => program('programs/first-reply.mjs', { args: [...args, inBench('peers/node-http.mjs')] });

/** @type {(name: string, load: string) => import('../harness/types.mjs').Case} */
function costOf(name, load) {
  const [title, options] = LOADS[load];
  const target = (peer, atMost) => ({ subject: `${name}-run`, metric: 'cpuUs', peer: `${name}-${peer}`, atMost });
  return {
    title: `${name}: ${title}`,
    subjects: Object.keys(RUNTIMES).map((runtime) => `${name}-${runtime}`),
    measure: wrk(options),
    targets: [target('node', 1), ...(load === '' ? [target('bun', PROGRAMS[name])] : [])],
  };
}

const names = Object.keys(PROGRAMS);

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  subjects: {
    ...Object.fromEntries(
      names.flatMap((name) => Object.entries(RUNTIMES).map(([key, kind]) => [`${name}-${key}`, kind(fileOf(name))])),
    ),
    'start-run': starting(inBench('../dist/cli/main.js'), 'run'),
    'start-node': starting(),
  },
  cases: {
    ...Object.fromEntries(Object.keys(LOADS).flatMap((load) => names.map((name) => [name + load, costOf(name, load)]))),
    start: {
      title: 'From the command to the first reply',
      subjects: ['start-run', 'start-node'],
      measure: output,
      columns: { listensMs: 'ms until it listens', firstReplyMs: 'ms' },
      targets: [{ subject: 'start-run', metric: 'firstReplyMs', peer: 'start-node', atMost: 1.25 }],
    },
  },
};
