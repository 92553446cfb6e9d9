// What the other copies of `pentaloop run` cost a program's requests, in the CPU time of all processes.
import { HELLO } from '../apps/work.mjs';
import { wrk } from '../harness/measures.mjs';
import { node, run } from '../harness/subjects.mjs';

const FILE = 'peers/node-http.mjs';
const EXPRESS = 'peers/unmodified/express.mjs';

const HELLOS = wrk({ expect: HELLO });

/**
 * Two subjects, loaded at once.
 * @type {(title: string, subjects: string[], measure: import('../harness/types.mjs').Measure, atMost?: number) => import('../harness/types.mjs').Case}
 */
const pair = (title, [peer, subject], measure, atMost) => ({
  title,
  subjects: [peer, subject],
  measure,
  together: true,
  targets: [{ subject, metric: 'cpuUs', peer, atMost }],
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
    'express-run': run(EXPRESS),
    'express-offload': run(EXPRESS, { flags: ['--offload', 'GET /users/7'] }),
  },
  cases: {
    control: pair('Two equal servers, whose ratio is the error of the method', ['run', 'run-again'], HELLOS),
    staying: pair('13-byte replies, of which none is offloaded', ['run', 'offload'], HELLOS, 1.05),
    workers: pair('The same from two copies', ['run', 'workers'], HELLOS, 1.05),
    mixed: pair(
      'The same connections also bring an offloaded request in every 2,000, whose cost is counted too',
      ['run', 'offload'],
      wrk({ expect: HELLO, other: { path: '/upload', oneIn: 2000 } }),
      1.05,
    ),
    'express-staying': pair(
      'Express, with no request offloaded',
      ['express-run', 'express-offload'],
      wrk({ path: '/users/42' }),
      1.05,
    ),
    'express-mixed': pair(
      'Express, with one request in 2,000 offloaded, and its cost counted',
      ['express-run', 'express-offload'],
      wrk({ path: '/users/42', other: { path: '/users/7', oneIn: 2000 } }),
      1.05,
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
