// What the other copies of `pentaloop run` cost a bare program's requests, in the CPU time of all processes.
import { HELLO } from '../apps/work.mjs';
import { wrk } from '../harness/measures.mjs';
import { node, run } from '../harness/subjects.mjs';

const FILE = 'peers/node-http.mjs';

const HELLOS = wrk({ expect: HELLO });

/**
 * A subject beside plain `run`, both loaded at once.
 * @type {(title: string, subject: string, atMost?: number, measure?: import('../harness/types.mjs').Measure) => import('../harness/types.mjs').Case}
 */
const pair = (title, subject, atMost, measure = HELLOS) => ({
  title,
  subjects: ['run', subject],
  measure,
  together: true,
  targets: [{ subject, metric: 'cpuUs', peer: 'run', atMost }],
});

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  subjects: {
    node: node(FILE),
    run: run(FILE),
    'run-again': run(FILE),
    offload: run(FILE, { flags: ['--offload', 'GET /upload'] }),
    workers: run(FILE, { flags: ['--workers', '2'] }),
    managed: run(FILE, { flags: ['--model', 'amped', '--workers', '1'] }),
  },
  cases: {
    control: pair('Two equal servers, whose ratio is the error of the method', 'run-again'),
    staying: pair('13-byte replies, of which none is offloaded', 'offload', 1.05),
    workers: pair('The same from two copies', 'workers', 1.05),
    mixed: pair(
      'The same connections also bring an offloaded request in every 2,000, whose cost is counted too',
      'offload',
      1.05,
      wrk({ expect: HELLO, other: { path: '/upload', oneIn: 2000 } }),
    ),
    managed: {
      title: '13-byte replies in managed mode',
      subjects: ['node', 'managed'],
      measure: HELLOS,
      targets: [{ subject: 'managed', metric: 'cpuUs', peer: 'node', atMost: 1 }],
    },
    leaving: {
      title: 'Every request is offloaded',
      subjects: ['run', 'offload'],
      measure: wrk({ path: '/upload', connections: 8 }),
    },
  },
};
