// What the other copies of `pentaloop run` cost a bare program's requests, in the CPU time of all processes.
import { HELLO } from '../apps/work.mjs';
import { wrk } from '../harness/measures.mjs';
import { node, run } from '../harness/subjects.mjs';

const FILE = 'peers/node-http.mjs';

/** @type {(subject: string, atMost: number | undefined, peer: string) => import('../harness/types.mjs').Target} */
const cost = (subject, atMost, peer) => ({ subject, metric: 'cpuUs', peer, atMost });

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  subjects: {
    node: node(FILE),
    run: run(FILE),
    // What the method cannot tell apart shows in its ratio to `run`.
    'run-again': run(FILE),
    offload: run(FILE, { flags: ['--offload', 'GET /upload'] }),
    workers: run(FILE, { flags: ['--workers', '2'] }),
    managed: run(FILE, { flags: ['--model', 'amped', '--workers', '1'] }),
  },
  cases: {
    staying: {
      title: '13-byte replies, of which none is offloaded',
      subjects: ['run', 'run-again', 'offload', 'workers'],
      measure: wrk({ expect: HELLO }),
      together: true,
      targets: [cost('offload', 1.05, 'run'), cost('workers', 1.05, 'run'), cost('run-again', undefined, 'run')],
    },
    managed: {
      title: 'The same in managed mode',
      subjects: ['node', 'managed'],
      measure: wrk({ expect: HELLO }),
      targets: [cost('managed', 1, 'node')],
    },
    mixed: {
      title: 'The same connections also bring an offloaded request in every 2,000, whose cost is counted too',
      subjects: ['run', 'run-again', 'offload'],
      measure: wrk({ expect: HELLO, other: { path: '/upload', oneIn: 2000 } }),
      together: true,
      targets: [cost('offload', 1.05, 'run'), cost('run-again', undefined, 'run')],
    },
    leaving: {
      title: 'Every request is offloaded',
      subjects: ['run', 'offload'],
      measure: wrk({ path: '/upload', connections: 8 }),
    },
  },
};
