// What an Express app's slow requests do to its fast ones, in an open loop.
import { SLOW_MS } from '../apps/work.mjs';
import { load } from '../harness/measures.mjs';
import { node, pentaloop } from '../harness/subjects.mjs';

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  cores: 'shared',
  subjects: { amped: pentaloop('apps/express.mjs', { model: 'amped' }), 'node:http': node('peers/express.mjs') },
  cases: {
    sync: {
      title: `1,000 requests a second, of which ten compute for ${SLOW_MS} ms`,
      measure: load({ rate: 1000, connections: 64, paths: { '/': 99, '/slow': 1 }, latencyOf: '/' }),
      columns: { p99Ms: 'fast p99 ms', p50Ms: 'fast p50 ms', rate: 'per second', errors: 'errors' },
      targets: [{ subject: 'amped', metric: 'p99Ms', peer: 'node:http', atMost: 0.2 }],
    },
  },
};
