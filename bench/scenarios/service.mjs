// What `--offload` does for the cheap requests of a whole service: logins, SQLite, a rate limit, Socket.IO and metrics.
import { join } from 'node:path';
import { inBench } from '../harness/install.mjs';
import { load } from '../harness/measures.mjs';
import { node, run } from '../harness/subjects.mjs';

const FILE = '../test/programs/apps/service.cjs';
const [CHEAP, EXPORT] = ['/products/7', '/exports/catalogue'];

/** @type {Partial<import('../harness/types.mjs').Subject>} */
const common = {
  env: ({ dir }) => ({ DATA_DIR: join(dir, 'data'), EXPORTS_PER_HOUR: '1000000' }),
  // From `npm ci --prefix test/programs`.
  needs: [inBench('../test/programs/node_modules/exceljs')],
};

/** @type {import('../harness/types.mjs').Measure} */
async function loggedIn(server, context) {
  const body = JSON.stringify({ name: 'ann', password: 'secret' });
  const login = await fetch(`${server.url}/login`, {
    method: 'POST',
    body,
    headers: { 'Content-Type': 'application/json' },
  });
  const headers = { Cookie: login.headers.get('set-cookie').split(';')[0] };
  // An export that is refused would be quick too.
  const sample = await fetch(server.url + EXPORT, { headers });
  await sample.arrayBuffer();
  if (!sample.ok) throw new Error(`the export gives ${sample.status}`);
  const paths = { [CHEAP]: 399, [EXPORT]: 1 };
  const durationMs = Math.max(context.durationMs, 5000);
  return load({ rate: 400, connections: 256, paths, headers, latencyOf: CHEAP })(server, { ...context, durationMs });
}

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  cores: 'shared',
  subjects: { offload: run(FILE, { flags: ['--offload', `GET ${EXPORT}`], ...common }), node: node(FILE, common) },
  cases: {
    exports: {
      title: '400 requests a second of a user who is logged in, for at least 5 s; one in 400 exports a spreadsheet',
      measure: loggedIn,
      columns: { p99Ms: 'cheap p99 ms', p50Ms: 'cheap p50 ms', rate: 'per second', errors: 'errors' },
      targets: [{ subject: 'offload', metric: 'p99Ms', peer: 'node', atMost: 0.05 }],
    },
  },
};
