// What a blocking call costs the other requests of its worker, beside the call that replaces it.
import { runLoads } from '../harness/measures.mjs';
import { node, pentaloop } from '../harness/subjects.mjs';

const pairs = {
  shell: { what: 'runs a program that sleeps for 5 ms', calls: ['execFileSync', 'run'] },
  disk: { what: 'reads a cached file of 8 MiB', calls: ['readFileSync', 'readFile'] },
  socket: { what: 'asks a server that takes 5 ms', calls: ['synchronous socket', 'createPool'] },
  log: { what: 'logs 200 lines to a file', calls: ['appendFileSync', 'createLogger'] },
};

/** @type {(call: string, kind: string) => import('../harness/types.mjs').Subject} */
const subject = (call, kind) =>
  pentaloop('apps/blocking.mjs', {
    model: 'sped',
    env: ({ dir }) => ({ CALL: call, DIR: dir }),
    beside: kind === 'socket' ? { UPSTREAM_PORT: node('peers/slow-echo.mjs') } : {},
  });

/** @type {import('../harness/types.mjs').Measure} */
async function measure(server, context) {
  const { paths, errors, refusals } = await runLoads(server, context, { paths: { '/': 199, '/slow': 1 } });
  return { rate: paths['/'].rate, p99Ms: paths['/'].p99Ms, slowRate: paths['/slow'].rate, errors: errors + refusals };
}

const columns = { rate: 'others per second', p99Ms: "others' p99 ms", slowRate: 'calls per second', errors: 'errors' };

/** @type {import('../harness/types.mjs').Scenario} */
const scenario = { cores: 'shared', subjects: {}, cases: {} };
for (const [kind, { what, calls }] of Object.entries(pairs)) {
  for (const call of calls) scenario.subjects[call] = subject(call, kind);
  scenario.cases[kind] = { title: `One request in 200 ${what}`, subjects: calls, measure, columns };
}
export default scenario;
