// Whether `auto` keeps cheap requests from heavy ones as well as a server that is split by hand, from a cold start.
import { load } from '../harness/measures.mjs';
import { node, pentaloop } from '../harness/subjects.mjs';

const MODELS = ['auto', 'amped', 'symped'];

/** @type {(title: string, rate: number, cheap: string, heavy: string, oneIn: number) => import('../harness/types.mjs').Case} */
const mix = (title, rate, cheap, heavy, oneIn) => ({
  title,
  measure: load({ rate, poisson: true, connections: 512, paths: { [cheap]: oneIn - 1, [heavy]: 1 }, latencyOf: cheap }),
  fresh: true,
  warmUp: false,
  columns: { p99Ms: 'cheap p99 ms', p50Ms: 'cheap p50 ms', rate: 'per second', errors: 'errors' },
  targets: [{ subject: 'auto', metric: 'p99Ms', peer: 'by-hand', atMost: 1 }],
});

/**
 * Makes a route cheap until it is on the loops, then heavy until it has left them.
 * @type {import('../harness/types.mjs').Measure}
 */
async function turnHeavy({ url }) {
  /** @type {(target: string, place: string) => Promise<number>} */
  const countUntil = async (target, place) => {
    for (let count = 0; count < 1000; count++) if ((await (await fetch(url + target)).text()) === place) return count;
    throw new Error(`the route never reached the ${place}`);
  };
  const onTrial = await countUntil('/changing', 'loop');
  return { onTrial, delaying: await countUntil('/changing?heavy', 'pool') };
}

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  cores: 'shared',
  subjects: {
    ...Object.fromEntries(MODELS.map((model) => [model, pentaloop('apps/mixes.mjs', { model })])),
    'node:http': node('peers/by-hand.mjs'),
    'by-hand': node('peers/by-hand.mjs', { args: ['split'] }),
  },
  cases: {
    sync: mix('2,000 requests a second, of which one in 200 computes for 20 ms', 2000, '/', '/heavy', 200),
    warm: {
      ...mix('The same, on a server that has had that load for some seconds', 2000, '/', '/heavy', 200),
      fresh: false,
      warmUp: true,
    },
    awaiting: mix('The first, with the cheap ones awaiting 2 ms', 2000, '/waiting', '/heavy', 200),
    frequent: mix('2,000 a second, of which one in 67 computes for 20 ms', 2000, '/', '/heavy', 67),
    long: mix(
      '1,000 a second that await 2 ms, of which one in 400 computes for 200 ms',
      1000,
      '/waiting',
      '/heavier',
      400,
    ),
    heavy: {
      title: 'Only requests that compute for 20 ms, from 16 clients',
      subjects: ['auto', 'amped'],
      measure: load({ connections: 16, paths: { '/heavy': 1 } }),
      columns: { rate: 'per second', p99Ms: 'p99 ms', errors: 'errors' },
      targets: [{ subject: 'auto', metric: 'rate', peer: 'amped', atLeast: 0.9 }],
    },
    change: {
      title: 'A cheap route that turns heavy',
      subjects: ['auto'],
      measure: turnHeavy,
      fresh: true,
      warmUp: false,
      columns: { onTrial: 'requests on trial', delaying: 'heavy requests on a loop' },
      targets: [{ subject: 'auto', metric: 'delaying', atMost: 3 }],
    },
  },
};
