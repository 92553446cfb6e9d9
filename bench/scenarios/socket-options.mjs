// What each socket option is worth under `sped`, on the load that it bears on. Loopback has no delay and no loss,
// so this shows what an option costs the CPU, and not what it does for a real network.
import { HELLO } from '../apps/work.mjs';
import { wrk } from '../harness/measures.mjs';
import { againstDefault, variants } from '../harness/variants.mjs';

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  subjects: variants('apps/pieces.mjs', 'sped', {
    nagle: { socket: { noDelay: false } },
    'defer-accept': { socket: { deferAcceptMs: 1000 } },
    'linger-0': { socket: { lingerMs: 0 } },
    // The one algorithm that Linux always has and lets any user pick.
    reno: { socket: { congestion: 'reno' } },
  }),
  cases: {
    connect: {
      title: 'Deferred accept and linger, with a new connection for each request',
      measure: wrk({ headers: { Connection: 'close' } }),
      ...againstDefault('defer-accept', 'linger-0'),
    },
    pieces: {
      title: "Nagle's algorithm, with a reply streamed in two pieces",
      measure: wrk({ path: '/pieces', expect: HELLO }),
      ...againstDefault('nagle'),
    },
    large: {
      title: "Reno against the system's congestion control, with 64 KiB replies",
      measure: wrk({ path: '/large' }),
      ...againstDefault('reno'),
    },
  },
};
