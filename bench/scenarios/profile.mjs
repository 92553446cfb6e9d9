// What `pentaloop profile` costs a server that is at its limit: while it samples, and once it has been killed.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { inBench } from '../harness/install.mjs';
import { wrk } from '../harness/measures.mjs';
import { pentaloop, run } from '../harness/subjects.mjs';

const unmodified = (/** @type {string} */ name) => run(`peers/unmodified/${name}.mjs`);
const SERVERS = {
  bare: unmodified('bare'),
  fastify: unmodified('fastify'),
  express: unmodified('express'),
  sped: pentaloop('apps/api.mjs', { model: 'sped' }),
};
const loadOf = (/** @type {string} */ name) =>
  wrk({ path: name.startsWith('sped') ? '/' : '/users/42', connections: 32 });
/** Of the rate of a twin that is never profiled. Afterwards it is the same, within the noise. */
const LEAST = { during: 0.9, afterwards: 0.97 };

/**
 * Resolves, once the server is being sampled, with a function that kills the command.
 * @param {number} pid
 * @param {string[]} flags
 */
async function startProfile(pid, flags) {
  const args = [inBench('../dist/cli/main.js'), 'profile', String(pid), '--duration-ms', '60000', ...flags];
  const command = spawn(process.execPath, args, { stdio: ['ignore', 'ignore', 'pipe'] });
  const [text] = await once(command.stderr, 'data');
  if (!String(text).startsWith('Sampling')) throw new Error(`pentaloop profile has failed: ${text}`);
  return () => (command.kill('SIGKILL'), once(command, 'close'));
}

/** @type {(when: 'during' | 'afterwards', flags: string[]) => import('../harness/types.mjs').Measure} */
function profiled(when, flags) {
  /** @type {import('../harness/types.mjs').Measure} */
  const measure = async (server, context) => {
    const load = loadOf(server.name);
    if (server.name.endsWith('-alone')) return load(server, context);
    const kill = await startProfile(server.pid, flags);
    const during = await load(server, context).finally(kill);
    return when === 'during' ? during : load(server, context);
  };
  return Object.assign(measure, { needs: ['wrk'] });
}

/** @type {(title: string, when: 'during' | 'afterwards', flags?: string[]) => import('../harness/types.mjs').Case} */
const costOf = (title, when, flags = []) => ({
  title,
  measure: profiled(when, flags),
  targets: Object.keys(SERVERS).flatMap((subject) => [
    { subject, metric: 'rate', peer: `${subject}-alone`, atLeast: LEAST[when] },
    { subject, metric: 'cpuUs', peer: `${subject}-alone` },
  ]),
});

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  subjects: Object.fromEntries(
    Object.entries(SERVERS).flatMap(([name, subject]) => [name, `${name}-alone`].map((key) => [key, subject])),
  ),
  cases: {
    during: costOf('While the CPU is sampled', 'during'),
    allocations: costOf('While allocations are sampled', 'during', ['--allocations']),
    afterwards: costOf('After the command has been killed', 'afterwards'),
  },
};
