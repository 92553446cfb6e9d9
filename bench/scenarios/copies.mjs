// What the other copies of `pentaloop run` cost a bare program's requests, in the CPU time of all processes.
import { HELLO } from '../apps/work.mjs';
import { wrk } from '../harness/measures.mjs';
import { node, run } from '../harness/subjects.mjs';

const FILE = 'peers/node-http.mjs';

/** @type {(subject: string, atMost: number, peer: string) => import('../harness/types.mjs').Target} */
const cost = (subject, atMost, peer) => ({ subject, metric: 'cpuUs', peer, atMost });

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  subjects: {
    node: node(FILE),
    run: run(FILE),
    offload: run(FILE, { flags: ['--offload', 'GET /upload'] }),
    workers: run(FILE, { flags: ['--workers', '2'] }),
    managed: run(FILE, { flags: ['--model', 'amped', '--workers', '1'] }),
  },
  cases: {
    staying: {
      title: '13-byte replies, of which none is offloaded',
      measure: wrk({ expect: HELLO }),
      targets: [cost('offload', 1.05, 'run'), cost('workers', 1.05, 'run'), cost('managed', 1, 'node')],
    },
    mixed: {
      title: 'The same connections also bring an offloaded request in every 2,000, whose cost is counted too',
      subjects: ['run', 'offload'],
      measure: wrk({ expect: HELLO, other: { path: '/upload', oneIn: 2000 } }),
      targets: [cost('offload', 1.05, 'run')],
    },
    leaving: {
      title: 'Every request is offloaded',
      subjects: ['run', 'offload'],
      measure: wrk({ path: '/upload', connections: 8 }),
    },
  },
};
