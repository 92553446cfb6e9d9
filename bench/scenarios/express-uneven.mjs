// What an Express app's slow requests do to its fast ones, in an open loop.
import { SLOW_MS } from '../apps/work.mjs';
import { load, runLoads } from '../harness/measures.mjs';
import { node, pentaloop } from '../harness/subjects.mjs';

const mix = load({ rate: 1000, connections: 64, paths: { '/': 99, '/slow': 1 }, latencyOf: '/' });
const columns = { p99Ms: 'fast p99 ms', p50Ms: 'fast p50 ms', rate: 'per second', errors: 'errors' };
const targets = [{ subject: 'amped', metric: 'p99Ms', peer: 'node:http', atMost: 0.2 }];

/**
 * At this rate V8 takes longer to compile Express than the usual warm-up lasts, and it needs a core for that.
 * @type {import('../harness/types.mjs').Measure}
 */
async function afterBurst(server, context) {
  await runLoads(server, context, { connections: 64, durationMs: 1000 });
  return mix(server, context);
}

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  cores: 'shared',
  subjects: { amped: pentaloop('apps/express.mjs', { model: 'amped' }), 'node:http': node('peers/express.mjs') },
  cases: {
    young: {
      title: `1,000 requests a second, of which ten compute for ${SLOW_MS} ms, in a server's first seconds`,
      measure: mix,
      columns,
      targets,
    },
    warm: { title: 'The same, each time after a second at the peak rate', measure: afterBurst, columns, targets },
  },
};
