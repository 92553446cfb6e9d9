// `seda` under overload, and the cost of a hop between stages.
import { HELLO, STAGE_MS } from '../apps/work.mjs';
import { runLoads, wrk } from '../harness/measures.mjs';
import { pentaloop } from '../harness/subjects.mjs';
import { piscina, subjectsNamed } from '../peers/index.mjs';

const CAPACITY = 1000 / STAGE_MS;
// Three times the stage's capacity, and a cheap request for every two of those.
const overload = { rate: 4.5 * CAPACITY, paths: { '/stage': 2, '/': 1 }, connections: 512 };
const calm = { rate: CAPACITY / 2, paths: { '/stage': 1 }, connections: 64 };
// These cases warm up by themselves: an overloaded node:http takes seconds to work off each run.
const warmUp = { durationMs: 500 };
const slow = { warmUp: false, repeats: 2 };

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  cores: 'shared',
  subjects: {
    seda: pentaloop('apps/stages.mjs', { model: 'seda' }),
    ...subjectsNamed('node:http'),
    'piscina-stages': piscina('stages'),
  },
  cases: {
    overload: {
      ...slow,
      title: `A ${STAGE_MS} ms stage with a target of 50 ms, offered three times its capacity, after a second of that`,
      subjects: ['seda'],
      async measure(server, context) {
        const { paths } = await runLoads(server, context, { ...overload, durationMs: 1000 }, overload);
        const { p90Ms, rate, refusals, errors, outcomes } = paths['/stage'];
        return { p90Ms, share: rate / CAPACITY, refusals, errors: errors + (outcomes[429] ?? 0) };
      },
      columns: { p90Ms: 'p90 ms of the served', share: 'served ÷ capacity', refusals: '503s', errors: 'errors' },
      targets: [
        { subject: 'seda', metric: 'p90Ms', atMost: 75 },
        { subject: 'seda', metric: 'share', atLeast: 0.85 },
        { subject: 'seda', metric: 'errors', atMost: 0 },
      ],
    },
    'cheap-route': {
      ...slow,
      title: 'A cheap route during that overload',
      subjects: ['seda', 'node:http'],
      async measure(server, context) {
        const { p99Ms, p50Ms, errors, refusals } = (await runLoads(server, context, warmUp, overload)).paths['/'];
        return { p99Ms, p50Ms, errors: errors + refusals };
      },
      targets: [{ subject: 'seda', metric: 'p99Ms', peer: 'node:http', atMost: 0.1 }],
    },
    recovery: {
      ...slow,
      repeats: 1,
      title: 'Half the capacity, from two seconds after the overload',
      subjects: ['seda'],
      async measure(server, context) {
        // The generator takes a tenth of a second or so to go from one load to the next, twice.
        const leadIn = [
          { ...overload, durationMs: 1000 },
          { ...calm, durationMs: 1800 },
        ];
        const { refusals, rate, p90Ms, errors } = await runLoads(server, context, ...leadIn, calm);
        return { refusals, rate, p90Ms, errors };
      },
      targets: [{ subject: 'seda', metric: 'refusals', atMost: 0 }],
    },
    three: {
      title: 'Three empty stages',
      subjects: ['seda', 'piscina-stages'],
      measure: wrk({ path: '/three', expect: HELLO }),
      targets: [{ subject: 'seda', metric: 'rate', peer: 'piscina-stages', atLeast: 3 }],
    },
  },
};
