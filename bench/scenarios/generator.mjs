// Checks pentaloop's load generator against wrk, and against a server of known delay. Here the subjects are clients.
import { KNOWN_DELAY_MS } from '../apps/work.mjs';
import { load, wrk } from '../harness/measures.mjs';
import { floor, node } from '../harness/subjects.mjs';

/** @type {(options: { pipeline?: number, connections?: number }) => import('../harness/types.mjs').Measure} */
function eitherClient(options) {
  const [theirs, ours] = [wrk(options), load(options)];
  return (server, context) => (server.name.startsWith('wrk') ? theirs : ours)(server, context);
}

const delayed = { ...node('peers/known-delay.mjs'), compiled: true };
const onFloor = { subjects: ['generator', 'wrk'], needs: ['wrk'], columns: { rate: 'per second', errors: 'errors' } };
const asFast = [{ subject: 'generator', metric: 'rate', peer: 'wrk', atLeast: 0.9 }];

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  subjects: { generator: floor(), wrk: floor(), 'generator-delayed': delayed, 'wrk-delayed': delayed },
  cases: {
    rate: { ...onFloor, title: 'Two clients against the bare C loop', measure: eitherClient({}), targets: asFast },
    pipelined: { ...onFloor, title: 'The same, 16 deep', measure: eitherClient({ pipeline: 16 }), targets: asFast },
    delay: {
      title: `Two clients against a server that takes ${KNOWN_DELAY_MS} ms`,
      subjects: ['generator-delayed', 'wrk-delayed'],
      needs: ['wrk'],
      repeats: 1,
      measure: eitherClient({ connections: 1 }),
      targets: [{ subject: 'generator-delayed', metric: 'p50Ms', peer: 'wrk-delayed', atLeast: 0.95, atMost: 1.05 }],
    },
    'open-loop': {
      title: 'An open loop of 50 requests a second against that server',
      subjects: ['generator-delayed'],
      measure: load({ rate: 50, connections: 4 }),
      targets: [{ subject: 'generator-delayed', metric: 'p50Ms', atLeast: KNOWN_DELAY_MS, atMost: KNOWN_DELAY_MS + 1 }],
    },
  },
};
