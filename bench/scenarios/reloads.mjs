// 200 reloads of an Express program under steady POST traffic. $RELOADS sets another number.
import { program } from '../harness/subjects.mjs';

const LIMIT_MS = 15 * 60_000;

/** @type {(manager: string) => import('../harness/types.mjs').Subject} */
const under = (manager) => program('programs/reloads.mjs', { args: [manager], env: ({ dir }) => ({ DIR: dir }) });

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  cores: 'shared',
  subjects: { supervise: under('pentaloop'), 'PM2 fork': under('fork'), 'PM2 cluster': under('cluster') },
  cases: {
    posts: {
      title: 'Reloads, while 4 clients POST on kept connections and 4 on new ones, and check a checksum',
      measure: async (server) => JSON.parse(await server.run({}, LIMIT_MS)),
      warmUp: false,
      repeats: 1,
      columns: {
        requests: 'requests',
        failedKept: 'failed, kept',
        failedNew: 'failed, new',
        twice: 'run twice',
        slowestMs: 'slowest, ms',
      },
      targets: ['failedKept', 'failedNew', 'twice'].map((metric) => ({ subject: 'supervise', metric, atMost: 0 })),
    },
  },
};
