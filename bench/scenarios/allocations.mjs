// Calls of malloc per request. The whole process's include those that Node and V8 make for each entry into JavaScript.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { compile } from '../harness/install.mjs';
import { runLoads } from '../harness/measures.mjs';
import { subjectsNamed } from '../peers/index.mjs';

/** @type {(place: import('../harness/types.mjs').Place) => Record<string, string>} */
const env = ({ dir }) => ({
  LD_PRELOAD: compile('count_allocations', ['-shared', '-fPIC']),
  ALLOCATION_COUNTS: join(dir, 'counts'),
});

/** @type {(dir: string) => number[]} all, and the addon's */
const countsIn = (dir) =>
  Array.from(new BigUint64Array(new Uint8Array(readFileSync(join(dir, 'counts'))).buffer), Number);

/** @type {import('../harness/types.mjs').Measure} */
async function measure(server, context) {
  const before = countsIn(server.dir);
  // The addon does allocate as it starts. A count of zero there would mean that the counter cannot see it.
  if (server.name !== 'node:http' && before[1] === 0) throw new Error("the addon's allocations are not being counted");
  const { served, errors, refusals } = await runLoads(server, context, {});
  const [all, addon] = countsIn(server.dir).map((count, index) => (count - before[index]) / served);
  return { addon, all, served, errors: errors + refusals };
}

const subjects = Object.entries(subjectsNamed('sped', 'amped', 'node:http'));

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  subjects: Object.fromEntries(
    subjects.map(([name, subject]) => [name, { ...subject, env, needs: [...(subject.needs ?? []), 'cc'] }]),
  ),
  cases: {
    'keep-alive': {
      title: 'Native allocations per request, with 13-byte replies on 128 connections',
      repeats: 1,
      measure,
      columns: { addon: 'by the addon', all: 'by the whole process', served: 'requests', errors: 'errors' },
      targets: ['sped', 'amped'].map((subject) => ({ subject, metric: 'addon', atMost: 0 })),
    },
  },
};
