// What the engine's slabs save over malloc. The engine cannot run without them, so this times the two alone.
import { compileWithEngine } from '../harness/install.mjs';
import { output } from '../harness/measures.mjs';

/** @type {(...args: string[]) => import('../harness/types.mjs').Subject} */
const timed = (...args) => ({
  command: () => [compileWithEngine('preallocation'), ...args],
  needs: ['c++'],
  server: false,
});

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  subjects: { slabs: timed(), malloc: timed('malloc') },
  cases: {
    request: {
      title: "Taking and returning a request's memory",
      measure: output,
      columns: { ns: 'ns each' },
      targets: [{ subject: 'slabs', metric: 'ns', peer: 'malloc' }],
    },
  },
};
