// What one slow request in 200 does to the others, in an open loop.
import { SLOW_MS } from '../apps/work.mjs';
import { load } from '../harness/measures.mjs';
import { subjectsNamed } from '../peers/index.mjs';

/** @type {(slowPath: string) => import('../harness/types.mjs').Measure} */
const mix = (slowPath) => load({ rate: 2000, connections: 64, paths: { '/': 199, [slowPath]: 1 }, latencyOf: '/' });

const columns = {
  p99Ms: 'fast p99 ms',
  p50Ms: 'fast p50 ms',
  p999Ms: 'fast p99.9 ms',
  rate: 'per second',
  errors: 'errors',
};
const amped = { subject: 'amped', metric: 'p99Ms' };

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  cores: 'shared',
  subjects: subjectsNamed('amped', 'symped', 'node:http', 'node:cluster', 'bun', 'piscina', 'piscina-split'),
  cases: {
    sync: {
      title: `2,000 requests a second, of which one in 200 computes for ${SLOW_MS} ms`,
      measure: mix('/slow'),
      columns,
      targets: [
        { ...amped, peer: 'node:http', atMost: 0.1 },
        { ...amped, peer: 'piscina-split' },
      ],
    },
    async: {
      title: 'The same, with the slow handler computing after an await',
      subjects: ['amped', 'node:http'],
      measure: mix('/slow-async'),
      columns,
      targets: [{ ...amped, peer: 'node:http', atMost: 0.1 }],
    },
  },
};
