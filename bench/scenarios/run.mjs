// Unmodified programs under `pentaloop run` and under `node`: peak rates, and the time to start.
import { HELLO } from '../apps/work.mjs';
import { inBench } from '../harness/install.mjs';
import { output, wrk } from '../harness/measures.mjs';
import { node, program, run } from '../harness/subjects.mjs';

const PROGRAMS = { express: 'peers/express.mjs', fastify: 'peers/fastify.mjs', http: 'peers/node-http.mjs' };
const starting = (...args) => program('programs/first-reply.mjs', { args: [...args, inBench(PROGRAMS.http)] });

/** @type {(name: string, atLeast?: number) => import('../harness/types.mjs').Case} */
const peak = (name, atLeast) => ({
  title: `${name}: 13-byte replies on 128 connections`,
  subjects: [`${name}-run`, `${name}-node`],
  measure: wrk({ expect: HELLO }),
  targets: [{ subject: `${name}-run`, metric: 'rate', peer: `${name}-node`, atLeast }],
});

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  subjects: {
    ...Object.fromEntries(
      Object.entries(PROGRAMS).flatMap(([name, file]) => [
        [`${name}-run`, run(file)],
        [`${name}-node`, node(file)],
      ]),
    ),
    'start-run': starting(inBench('../dist/cli/main.js'), 'run'),
    'start-node': starting(),
  },
  cases: {
    express: peak('express', 2),
    fastify: peak('fastify'),
    http: peak('http'),
    start: {
      title: 'From the command to the first reply',
      subjects: ['start-run', 'start-node'],
      measure: output,
      columns: { firstReplyMs: 'ms' },
      targets: [{ subject: 'start-run', metric: 'firstReplyMs', peer: 'start-node', atMost: 1.5 }],
    },
  },
};
