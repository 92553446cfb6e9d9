// What `pentaloop run --offload` does for the cheap requests of an Express program, in an open loop.
import { load } from '../harness/measures.mjs';
import { node, run } from '../harness/subjects.mjs';

const FILE = 'programs/express-reports.mjs';

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  cores: 'shared',
  subjects: { offload: run(FILE, { flags: ['--offload', 'GET /reports/*'] }), node: node(FILE) },
  cases: {
    reports: {
      title: '1,000 requests a second that await 2 ms; one in 400 computes for 200 ms',
      measure: load({ rate: 1000, connections: 512, paths: { '/': 399, '/reports/year': 1 }, latencyOf: '/' }),
      columns: { p99Ms: 'cheap p99 ms', p50Ms: 'cheap p50 ms', rate: 'per second', errors: 'errors' },
      targets: [{ subject: 'offload', metric: 'p99Ms', peer: 'node', atMost: 0.06 }],
    },
  },
};
