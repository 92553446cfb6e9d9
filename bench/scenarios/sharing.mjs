// The memory that two loops both use on a request's path. A common lock would be a common line that is written.
import { compileWithEngine } from '../harness/install.mjs';
import { output } from '../harness/measures.mjs';
import { program } from '../harness/subjects.mjs';

/** @type {(...args: string[]) => import('../harness/types.mjs').Subject} */
function traced(...args) {
  const tracer = program('programs/shared-lines.mjs', { env: ({ dir }) => ({ DIR: dir }), needs: ['c++', 'valgrind'] });
  return { ...tracer, command: (place) => [...tracer.command(place), compileWithEngine('sharing'), ...args] };
}

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  subjects: { loops: traced(), control: traced('one block of counters for both') },
  cases: {
    lines: {
      title: 'Cache lines of two loops, over 100 requests each; the control shares its counters on purpose',
      repeats: 1,
      measure: output,
      columns: { shared: 'common and written', readOnly: 'common and only read', written: 'written by one loop' },
      targets: [
        { subject: 'loops', metric: 'shared', atMost: 0 },
        { subject: 'control', metric: 'shared', atLeast: 1 },
      ],
    },
  },
};
